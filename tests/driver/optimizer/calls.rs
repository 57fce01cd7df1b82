use super::{ITEMS, noise, table, test};

/// Inlining everything would make 2^24 copies of `f0`.
#[test]
fn a_deep_tree_of_calls_stays_small() {
    let mut source =
        "uint f0(uint x, uint *state) { state[x % 4] += x + get_global_id(0); return x * 5 + 1; }\n"
            .to_owned();
    for level in 1..=24 {
        let inner = level - 1;
        source += &format!(
            "uint f{level}(uint x, uint *state) {{
                if (x >> {level} & 1) return f{inner}(x + {level}, state) ^ state[1];
                return f{inner}(x ^ 0x55, state) + 1;
            }}\n"
        );
    }
    source += "kernel void k(global uint *out, global const uint *x) {
        uint state[4] = {1, 2, 3, 4}, i = get_global_id(0);
        out[i] = i % 3 ? f24(x[i], state) + state[2] : 0;
    }";
    fn call(level: u32, x: u32, state: &mut [u32; 4], id: u32) -> u32 {
        match level {
            0 => {
                state[x as usize % 4] = state[x as usize % 4].wrapping_add(x).wrapping_add(id);
                x.wrapping_mul(5).wrapping_add(1)
            }
            _ if x >> level & 1 == 1 => call(level - 1, x.wrapping_add(level), state, id) ^ state[1],
            _ => call(level - 1, x ^ 0x55, state, id).wrapping_add(1),
        }
    }
    let x = noise(ITEMS);
    let answer = |i: usize| {
        let mut state = [1, 2, 3, 4];
        if i.is_multiple_of(3) { 0 } else { call(24, x[i], &mut state, i as u32).wrapping_add(state[2]) }
    };
    super::Test::new(source).global([ITEMS]).expect(&table(ITEMS, answer)).buffer(&x).run();
}

#[test]
fn a_generic_pointer_may_point_into_any_space() {
    let source = "kernel void k(global int *out, global int *x, local int *shared) {
        local int fixed[64];
        int own[2] = {5, 6}, i = get_global_id(0), l = get_local_id(0);
        fixed[l] = 7, shared[l] = 8;
        int *all[] = {x + i, own + (i >> 2 & 1), fixed + l, shared + l}, *p = all[i % 4];
        *p += 10;
        out[i] = *p + 100 * (to_global(p) != 0) + 200 * (to_private(p) != 0) + 400 * (to_local(p) != 0);
    }";
    let expected = table(2048, |i| [114, 215 + (i as i32 >> 2 & 1), 417, 418][i % 4]);
    test(source, [2048])
        .local([64])
        .options("-cl-std=CL3.0")
        .expect(&expected)
        .buffer(&[4; 2048])
        .local_memory(256)
        .run();
}

#[test]
fn a_lock_can_be_tried_in_a_function_that_stays_a_call() {
    let mut source =
        "int f0(volatile global int *lock, uint x) { return atomic_xchg(lock, 1); }\n".to_owned();
    for level in 1..=16 {
        let inner = level - 1;
        source += &format!(
            "int f{level}(volatile global int *lock, uint x) {{
                return x >> {level} & 1 ? f{inner}(lock, x + 1) : f{inner}(lock, x ^ 5);
            }}\n"
        );
    }
    source += "kernel void k(volatile global int *lock, volatile global int *sum) {
        uint x = get_global_id(0) * 977;
        while (f16(lock, x)) {}
        *sum += 1;
        atomic_xchg(lock, 0);
        while (f16(lock, ~x)) {}
        *sum += 1;
        atomic_xchg(lock, 0);
    }";
    super::Test::new(source).global([64]).update(&[0], &[0]).update(&[0], &[128]).run();
}
