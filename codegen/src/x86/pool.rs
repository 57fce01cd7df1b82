//! The constants that follow a unit's code, each a whole vector.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub struct Pool {
    pub bytes: Vec<u8>,
    offsets: FxHashMap<SmallVec<[u8; 64]>, i32>,
    vector_bytes: usize,
}

impl Pool {
    /// Where the vector of zeros is.
    pub const ZERO: i32 = 0;

    pub fn new(vector_bytes: u8) -> Pool {
        let mut pool =
            Pool { bytes: Vec::new(), offsets: FxHashMap::default(), vector_bytes: vector_bytes.into() };
        pool.intern(8, &[0]);
        pool
    }

    /// The offset of a vector whose lanes, of this size, repeat these values.
    pub fn intern(&mut self, lane_bytes: u8, lanes: &[u64]) -> i32 {
        let (size, mut vector) = (usize::from(lane_bytes), SmallVec::<[u8; 64]>::new());
        for lane in lanes.iter().cycle().take(self.vector_bytes / size) {
            vector.extend_from_slice(&lane.to_le_bytes()[..size]);
        }
        *self.offsets.entry(vector).or_insert_with_key(|vector| {
            self.bytes.extend_from_slice(vector);
            (self.bytes.len() - vector.len()) as i32
        })
    }
}
