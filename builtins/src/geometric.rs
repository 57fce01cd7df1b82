//! The geometric functions. `half` is computed in `float`.

use ferrocl_ir::Hint;

use crate::call::Call;
use crate::expr::{Val, Vals};
use crate::math::{is_extreme, length, normal_rsqrt, rescaled, square};
use crate::table::{Body::Whole, FLOATS, Row, row};

const fn geometric(
    name: &'static str,
    signature: &'static str,
    body: for<'a> fn(&Call<'a>) -> Vals<'a>,
) -> Row {
    row(name, FLOATS, signature, Whole(body)).widths(&[1, 2, 3, 4])
}

pub(crate) const ROWS: &[Row] = &[
    geometric("cross", "T3(T3, T3); T4(T4, T4)", cross),
    geometric("dot", "T(Tn, Tn)", |call| dot(&vector(call, 0), &vector(call, 1)).into()),
    geometric("length", "T(Tn)", |call| magnitude(&vector(call, 0)).into()),
    geometric("distance", "T(Tn, Tn)", |call| magnitude(&difference(call)).into()),
    geometric("normalize", "Tn(Tn)", |call| normalize(&vector(call, 0))),
    geometric("fast_length", "T(Tn)", |call| square(&vector(call, 0)).sqrt().into()),
    geometric("fast_distance", "T(Tn, Tn)", |call| square(&difference(call)).sqrt().into()),
    geometric("fast_normalize", "Tn(Tn)", |call| fast_normalize(&vector(call, 0))),
];

fn vector<'a>(call: &Call<'a>, index: usize) -> Vals<'a> {
    call.args[index].iter().map(|x| x.widened()).collect()
}

fn difference<'a>(call: &Call<'a>) -> Vals<'a> {
    vector(call, 0).iter().zip(vector(call, 1)).map(|(&x, y)| x - y).collect()
}

fn scaled<'a>(p: &[Val<'a>], factor: Val<'a>) -> Vals<'a> {
    p.iter().map(|&x| x * factor).collect()
}

fn dot<'a>(p: &[Val<'a>], q: &[Val<'a>]) -> Val<'a> {
    p.iter().zip(q).skip(1).fold(p[0] * q[0], |sum, (x, &y)| x.fma(y, sum))
}

fn cross<'a>(call: &Call<'a>) -> Vals<'a> {
    let (p, q) = (vector(call, 0), vector(call, 1));
    // Fusing one product would leave the other's rounding error in `cross(p, p)`.
    let components = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| p[i] * q[j] - p[j] * q[i]);
    components.into_iter().chain([p[0].constant(0)]).take(p.len()).collect()
}

fn magnitude<'a>(p: &[Val<'a>]) -> Val<'a> {
    if let [x] = p { x.abs() } else { length(p, |length| length) }
}

fn normalize<'a>(p: &[Val<'a>]) -> Vals<'a> {
    let sum = square(p);
    let usual = scaled(p, normal_rsqrt(sum));
    let extreme = || {
        let has_infinity = square(&rescaled(p).0).is_infinite();
        let direction = |&x: &Val<'a>| {
            let large = x.is_infinite().select(x.constant(x.ty.min_normal().recip()), 0);
            x.unless(has_infinity, large.copysign(x))
        };
        let p: Vals = p.iter().map(direction).collect();
        let (moderate, inverse) = rescaled(&p);
        let factor = inverse_length(&moderate);
        // Scaling a large vector down first would lose its small components.
        let large = scaled(&scaled(&p, factor), inverse.recip());
        large.iter().zip(moderate).map(|(&large, x)| inverse.gt(1).select(large, x * factor)).collect()
    };
    sum.cx.branch(is_extreme(sum), Hint::Cold(0), extreme, || usual)
}

/// One for a vector whose square underflows, which so stays as it is.
fn inverse_length<'a>(p: &[Val<'a>]) -> Val<'a> {
    let sum = square(p);
    normal_rsqrt(sum).unless(sum.lt(sum.ty.min_normal()), 1)
}

fn fast_normalize<'a>(p: &[Val<'a>]) -> Vals<'a> {
    scaled(p, inverse_length(p))
}
