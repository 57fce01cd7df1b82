//! Chooses the range of a launch.

use fastrand::Rng;

use crate::tree::Launch;

const WIDTHS: [usize; 18] = [1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 17, 24, 30, 32, 33, 64, 100];
const HEIGHTS: [usize; 8] = [1, 1, 2, 2, 3, 4, 5, 8];
const MAX_GROUP: usize = 128;
/// From here on the driver optimises more thoroughly.
pub const MANY_ITEMS: usize = 2048;

pub fn choose(random: &mut Rng, has_groups: bool, is_short: bool) -> Launch {
    let dimensions = [1, 1, 1, 2, 2, 3][random.usize(..6)];
    let mut local = [1; 3];
    for axis in 0..dimensions {
        let sizes = if axis == 0 { &WIDTHS[..] } else { &HEIGHTS };
        let room = MAX_GROUP / local.iter().product::<usize>();
        local[axis] = sizes[random.usize(..sizes.len())].min(room);
    }
    let wanted =
        if random.u8(..10) == 0 { MANY_ITEMS } else { random.usize(1..if is_short { 400 } else { 150 }) };
    // Too few items to fill a vector: a loop's iterations or a vector's components may go in the lanes.
    let (local, wanted) =
        if random.u8(..10) == 0 { ([random.usize(1..4), 1, 1], 1) } else { (local, wanted) };
    let mut global = local;
    while global.iter().product::<usize>() < wanted {
        let axis = random.usize(..dimensions);
        global[axis] += local[axis];
    }
    // The last groups are smaller than the others.
    if random.u8(..10) == 0 {
        let axis = random.usize(..dimensions);
        global[axis] += random.usize(..local[axis]);
    }
    let mut offset = [0; 3];
    match random.u8(..20) {
        0 => offset[random.usize(..dimensions)] = (1 << random.usize(31..=32)) - random.usize(..20),
        1..=3 => offset[..dimensions].fill_with(|| random.usize(..40)),
        _ => {}
    }
    let local = (has_groups || random.bool()).then_some(local);
    Launch { dimensions, global, local, offset, fenced: random.u8(..3) == 0 }
}
