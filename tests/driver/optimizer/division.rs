//! Division by constants and by arguments becomes multiplication.

use super::{noise, test};

macro_rules! divides {
    ($($name:ident: $rust:ty, $c:literal;)*) => {$(
        #[test]
        fn $name() {
            let near = |edge: $rust| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)];
            let divisors = [1, 2, 3, 7, 10, 641, (0 as $rust).wrapping_sub(7), <$rust>::MAX, <$rust>::MAX / 2 + 1, <$rust>::MIN | 5];
            for by in divisors {
                let random = noise(40).into_iter().map(|bits| u64::from(bits).wrapping_mul(0x1_2345_6789) as $rust);
                let edges = [0, by, <$rust>::MIN, <$rust>::MAX / by * by].into_iter().flat_map(near);
                let x: Vec<$rust> = edges.chain(random).collect();
                let source = format!(
                    "kernel void k(global {0} *out, global const {0} *x, {0} by) {{
                        size_t i = get_global_id(0);
                        {0} fixed = ({0}){1}ul;
                        vstore4(({0}4)(x[i] / by, x[i] % by, x[i] / fixed, (x[i] & 0xFFFFF) % fixed), i, out);
                    }}",
                    $c, by as u64
                );
                let expected: Vec<$rust> = x.iter().flat_map(|x| [x / by, x % by, x / by, (x & 0xFFFFF) % by]).collect();
                test(source, [x.len()]).expect(&expected).buffer(&x).scalar(by).run();
            }
        }
    )*};
}

divides! {
    ints: i32, "int";
    uints: u32, "uint";
    longs: i64, "long";
    ulongs: u64, "ulong";
}
