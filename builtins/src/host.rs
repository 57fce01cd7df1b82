//! What kernels ask of the host through `Op::Host`: `printf`, and maths on arguments that are too rare to vectorise.

use ferrocl_ir::Op;

use crate::expr::Val;
use crate::types::Scalar;

/// The library's function numbers are below this.
pub const FUNCTIONS: u16 = 256;

/// The function number of `printf`. Every other one is pure.
pub const PRINTF: u16 = 0;

/// What `printf` needs of the runtime.
pub trait Environment {
    /// The C string at an address that a kernel passed, without its terminator.
    fn string(&self, address: u64) -> Vec<u8>;

    /// Takes the output of one `printf`, and says whether that worked.
    fn print(&mut self, text: &[u8]) -> bool;
}

/// Runs one of the library's host functions.
pub fn call(function: u64, args: &[u64], environment: &mut dyn Environment) -> u64 {
    match function.checked_sub(1) {
        None => u64::from(crate::printf::run(args, environment) as u32),
        Some(index) => {
            let [x, y] = [0, args.len() - 1].map(|at| f64::from_bits(args[at]));
            SLOW[index as usize](x, y).to_bits()
        }
    }
}

macro_rules! slow_functions {
    ($($name:ident $body:expr;)*) => {
        /// A function of one or two doubles. `libm` is portable code, so the bits are the same on every machine.
        #[derive(Clone, Copy)]
        pub(crate) enum Slow { $($name),* }

        const SLOW: &[fn(f64, f64) -> f64] = &[$($body),*];
    };
}

slow_functions! {
    Acosh |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    Asinh |x, _| libm::asinh(x);
    Atanh |x, _| libm::atanh(x);
    Cbrt |x, _| libm::cbrt(x);
    Cos |x, _| libm::cos(x);
    Cosh |x, _| libm::cosh(x);
    Expm1 |x, _| libm::expm1(x);
    Fmod libm::fmod;
    Lgamma |x, _| libm::lgamma(x);
    Log1p |x, _| libm::log1p(x);
    Sin |x, _| libm::sin(x);
    Sinh |x, _| libm::sinh(x);
    Tan |x, _| libm::tan(x);
    Tgamma |x, _| libm::tgamma(x);
}

impl Slow {
    /// The result has the type of the first argument.
    pub fn call<'a>(self, args: &[Val<'a>]) -> Val<'a> {
        let operands: Vec<_> = args.iter().map(|arg| arg.to(Scalar::Double).raw).collect();
        let op = Op::Host { function: self as u16 + 1, pure: true };
        args[0].cx.make(Scalar::Double, |b| b.emit(op, &operands, &[ferrocl_ir::Type::F64])[0]).to(args[0].ty)
    }
}
