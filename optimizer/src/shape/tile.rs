//! The work-items that one step of an item loop handles.

use std::fmt;

/// A box of work-items, cut into vectors. Every size is a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub size: [u32; 3],
    /// The box that one vector holds.
    pub vector: [u32; 3],
    /// The axes, from the one along which lanes and vectors run fastest.
    pub order: [usize; 3],
    /// The axes along which the tile is the whole loop, so that it starts at 0.
    pub is_whole: [bool; 3],
}

impl Tile {
    /// A tile of `vectors` along each axis, in loops of this extent.
    pub fn new(vector: [u32; 3], vectors: [u32; 3], order: [usize; 3], extent: [Option<u32>; 3]) -> Tile {
        let size = [0, 1, 2].map(|axis| vector[axis] * vectors[axis]);
        Tile {
            size,
            vector,
            order,
            is_whole: [0, 1, 2].map(|axis| extent[axis].is_some_and(|end| end <= size[axis])),
        }
    }

    pub fn lanes(self) -> usize {
        self.vector.iter().product::<u32>() as usize
    }

    pub fn items(self) -> usize {
        self.size.iter().product::<u32>() as usize
    }

    pub fn vectors(self) -> usize {
        self.items() / self.lanes()
    }

    /// Where in the box a work-item is. They are numbered vector after vector.
    pub fn position(self, item: usize) -> [u32; 3] {
        let (mut position, mut rest) = ([0; 3], item as u32);
        for axis in self.order {
            position[axis] = rest % self.vector[axis];
            rest /= self.vector[axis];
        }
        for axis in self.order {
            let vectors = self.size[axis] / self.vector[axis];
            position[axis] += rest % vectors * self.vector[axis];
            rest /= vectors;
        }
        position
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ([x, y, z], [vx, vy, vz]) = (self.size, self.vector);
        match self.vectors() {
            _ if self.items() == 1 => write!(f, "one work-item at a time"),
            1 => write!(f, "a vector of {x}x{y}x{z} work-items"),
            vectors => write!(f, "tiles of {x}x{y}x{z} work-items, in {vectors} vectors of {vx}x{vy}x{vz}"),
        }
    }
}
