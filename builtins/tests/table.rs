//! Checks the table itself: every overload emits valid IR, and calls find the overload that they mean.

use ferrocl_builtins::Scalar::*;
use ferrocl_builtins::*;
use ferrocl_ir::{self as ir, Builder, PrimaryMap, Space, verify};

fn ir_types(ty: Type) -> Vec<ir::Type> {
    let (int, long) = (ir::Type::I32, ir::Type::I64);
    match ty {
        Type::Void => vec![],
        Type::Number(scalar, width) => vec![scalar.ir(); width.into()],
        Type::Image(..) => vec![long, int, int, int, int, long, long],
        Type::Sampler => vec![int],
        Type::Pointer(_) | Type::Event => vec![long],
    }
}

#[test]
fn every_overload_emits_valid_ir() {
    let (mut library, mut functions) = (Library::default(), PrimaryMap::new());
    for overload in names().flat_map(overloads) {
        let params: Vec<_> = overload.params.iter().flat_map(|&param| ir_types(param)).collect();
        let mut builder = Builder::new(overload.to_string(), &params, &ir_types(overload.result));
        let mut values = builder.params().into_iter();
        let operand = |&param: &Type| Operand {
            values: values.by_ref().take(ir_types(param).len()).collect(),
            space: Space::Generic,
        };
        let operands: Vec<_> = overload.params.iter().map(operand).collect();
        let results = library.emit(&mut builder, &mut functions, overload, &operands);
        builder.ret(&results);
        verify(&builder.finish()).unwrap_or_else(|fault| panic!("{fault}"));
    }
    functions.values().for_each(|function| verify(function).unwrap_or_else(|fault| panic!("{fault}")));
}

fn scalar(scalar: Scalar) -> Argument {
    Argument::Number(scalar, 1)
}

fn pointer(scalar: Scalar, width: u8, space: Space) -> Argument {
    Argument::Pointer { pointee: Pointee::Number(scalar, width), space }
}

#[test]
fn calls_find_their_overload() {
    let (float4, global) = (Argument::Number(Float, 4), Space::Global);
    let (ambiguous, mismatch) = (Some(Doubt::Ambiguous), Some(Doubt::PointerMismatch));
    let cases: &[(&str, &[Argument], &str, Option<Doubt>)] = &[
        ("pow", &[scalar(Float), scalar(Int)], "float pow(float, float)", None),
        ("pow", &[float4, scalar(Int)], "float4 pow(float4, float4)", None),
        ("max", &[float4, scalar(Int)], "float4 max(float4, float)", None),
        ("max", &[scalar(UChar), scalar(Int)], "int max(int, int)", ambiguous),
        ("max", &[scalar(Int), scalar(UInt)], "uint max(uint, uint)", ambiguous),
        ("min", &[scalar(Int), scalar(ULong)], "ulong min(ulong, ulong)", ambiguous),
        ("max", &[scalar(Float), scalar(Double)], "double max(double, double)", ambiguous),
        ("clamp", &[scalar(Float), scalar(Int), scalar(Int)], "float clamp(float, float, float)", ambiguous),
        ("sqrt", &[scalar(Int)], "float sqrt(float)", ambiguous),
        ("mul24", &[scalar(UChar), scalar(Short)], "int mul24(int, int)", None),
        ("atomic_add", &[pointer(UInt, 1, global), scalar(Int)], "uint atomic_add(uint *, uint)", None),
        (
            "vload4",
            &[scalar(Int), pointer(Char, 1, Space::Constant)],
            "char4 vload4(ulong, const char *)",
            None,
        ),
        (
            "vstore4",
            &[float4, scalar(Int), pointer(Float, 4, global)],
            "void vstore4(float4, ulong, float *)",
            mismatch,
        ),
        ("as_int3", &[float4], "int3 as_int3(float4)", None),
    ];
    for &(name, arguments, signature, doubt) in cases {
        let resolved = resolve(name, arguments).unwrap();
        assert_eq!((resolved.overload.to_string().as_str(), resolved.doubt), (signature, doubt));
    }
}

#[test]
fn wrong_calls_get_the_candidates() {
    let cases: &[(&str, &[Argument])] = &[
        ("pow", &[scalar(Float)]),
        ("pow", &[Argument::Number(Float, 4), Argument::Number(Int, 4)]),
        ("as_float", &[scalar(Double)]),
        ("atomic_add", &[pointer(Float, 1, Space::Global), scalar(Float)]),
        ("vstore2", &[Argument::Number(Int, 2), scalar(Int), pointer(Int, 1, Space::Constant)]),
        ("read_imagef", &[Argument::Image(ImageKind::D1, ir::ImageAccess::WriteOnly), scalar(Int)]),
    ];
    for &(name, arguments) in cases {
        assert!(
            resolve(name, arguments).is_err_and(|candidates| !candidates.is_empty()),
            "{name}{arguments:?}"
        );
    }
    assert!(resolve("sine", &[scalar(Float)]).is_err_and(<[_]>::is_empty));
}

#[test]
fn an_ambiguous_call_keeps_the_sign_and_size_of_its_arguments() {
    let cases: &[(&str, &[Argument], &str)] = &[
        ("abs", &[scalar(Float)], "ulong abs(long)"),
        ("max", &[scalar(Char), scalar(UChar)], "int max(int, int)"),
        ("min", &[scalar(UShort), scalar(Short)], "int min(int, int)"),
        ("clamp", &[scalar(Short), scalar(UChar), scalar(UShort)], "int clamp(int, int, int)"),
    ];
    for &(name, arguments, signature) in cases {
        assert_eq!(resolve(name, arguments).unwrap().overload.to_string(), signature);
    }
}
