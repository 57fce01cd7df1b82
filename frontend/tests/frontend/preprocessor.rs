//! Macros and directives. Several cases follow the examples of C99's section 6.10.3.

use ferrocl_frontend::restore;

use crate::{assert_fails, compile, value};

/// What `text` expands to after some directives, as `#` spells it.
#[track_caller]
fn expansion(directives: &str, text: &str) -> String {
    let source = format!(
        "{directives}\n#define S_(...) #__VA_ARGS__\n#define S(...) S_(__VA_ARGS__)\nconstant char s[] = S({text});"
    );
    let unit = value(compile(source, "")).unit().text.clone();
    unit[unit.rfind("[] = \"").unwrap() + 6..unit.rfind('"').unwrap()]
        .replace("\\\"", "\"")
        .replace("\\\\", "\\")
}

#[test]
fn macros_are_rescanned_but_not_inside_themselves() {
    let directives = "#define x 2\n#define f(a) f(x * (a))\n#define g f\n#define z z[0]\n#define t(a) a\n#define w 0,1\n#define m(a) a(w)";
    assert_eq!(
        expansion(directives, "f(y+1) + f(f(z)) % t(t(g)(0) + t)(1)"),
        "f(2 * (y+1)) + f(2 * (f(2 * (z[0])))) % f(2 * (0)) + t(1)"
    );
    assert_eq!(expansion(directives, "m(f)^m(m) f"), "f(2 * (0,1))^m(0,1) f");
    assert_eq!(expansion("#define a b\n#define b a", "a b"), "a b");
    assert_eq!(expansion("#define f(a) a*g\n#define g(a) f(a)", "f(2)(9)"), "2*9*g");
}

#[test]
fn tokens_are_pasted_and_spelled() {
    assert_eq!(
        expansion("#define t(x,y,z) x ## y ## z", "t(1,2,3),t(,4,5),t(6,,7),t(8,9,),t(,,)"),
        "123,45,67,89,"
    );
    assert_eq!(
        expansion("#define one 1\n#define c(a,b) a##b\n#define e(a,b) c(a,b)", "c(one,2) e(one,2) c(o,ne)"),
        "one2 12 1"
    );
    assert_eq!(expansion("#define s(x) #x", r#"s( a  +"b\n"/**/'\'' )"#), r#""a +\"b\\n\" '\\''""#);
    assert_eq!(expansion("#define hh # ## #\n#define j(a,b) a hh b", "j(x,y)"), "x ## y");
    assert_eq!(expansion("#define p(a,b) [a b##a]", "p(,x) p(<,<)"), "[ x] [< <<]");
    assert_fails(compile("#define c(a,b) a##b\nc(+,/)", ""), "pasting formed '+/'");
}

#[test]
fn macros_take_any_number_of_arguments() {
    let directives = "#define v(a,...) a(__VA_ARGS__)\n#define g(a,r...) (a, ##r)\n#define o(a,...) (a __VA_OPT__(+ __VA_ARGS__))";
    assert_eq!(
        expansion(directives, "v(f) v(f,1,(2,3)) g(1) g(1,2) o(1) o(1,2)"),
        "f() f(1,(2,3)) (1) (1,2) (1 ) (1 + 2)"
    );
    assert_fails(compile("#define f(a,b)\nf(1)", ""), "too few arguments");
    assert_fails(compile("#define f()\nf(1)", ""), "too many arguments");
}

#[test]
fn conditions_use_the_widest_integers() {
    for condition in [
        "-1 > 0u && -1 < 0 && 0xffffffff > -1 && (1 << 40 >> 39) == 2",
        "(1 ? -1 : 0u) > 0 && -7 / 2 == -3 && 'a' == 97",
        "(0 && 1 / 0) == 0 && (1 || 1 % 0) && (1 ? 2 : 1 / 0)",
        "defined A && defined(A) && !defined B && B == 0 && HAS_A && true",
        "__has_include(\"one.h\") && !__has_include(<none.h>) && __has_builtin(__builtin_clz) && __has_attribute(packed)",
        "defined cl_khr_fp64 && !defined cl_khr_gl_sharing && __OPENCL_C_VERSION__ == CL_VERSION_1_2 && __LINE__ == 3",
    ] {
        let directives =
            format!("#define A\n#define HAS_A defined(A)\n#if {condition}\n#define R yes\n#endif");
        assert_eq!(expansion(&directives, "R"), "yes", "{condition}");
    }
}

#[test]
fn skipped_groups_are_not_read() {
    let directives = "#if 0\nit's \"/*\" #endif\n#bogus\n#if 1 / 0\n#else\n#endif\n/*\n#endif\n*/\n#elif 1\n#define R 1\n#elif 1 / 0\n#else\n#define R 2\n#endif";
    assert_eq!(expansion(directives, "R"), "1");
}

#[test]
fn early_phases_come_first() {
    assert_eq!(
        expansion(
            "#def\\\nine A 1\\\n2 // \\\n3\n??=define B ??( /*\n*/ ??)\n%:define C <%",
            "A B C __LINE__"
        ),
        "12 [ ] { 10"
    );
}

#[test]
fn lines_are_renumbered_and_macros_saved() {
    assert_eq!(expansion("#line 100 \"other.cl\"", "__LINE__ __FILE__"), "102 \"other.cl\"");
    let directives =
        "#define A 1\n#pragma push_macro(\"A\")\n#undef A\n#define A 2\n_Pragma(\"pop_macro(\\\"A\\\")\")";
    assert_eq!(expansion(directives, "A __COUNTER__ __COUNTER__"), "1 0 1");
    value(compile("#define NAME(x) #x\nconstant int a =\n#include NAME(one.h)\n#include <one.h>\n;", ""));
}

#[test]
fn a_macro_may_make_the_string_of_a_pragma() {
    let source =
        "#define QUOTE(x) #x\n#define UNROLL(n) _Pragma(QUOTE(unroll n))\nvoid f() { UNROLL(4) for (;;); }";
    assert!(value(compile(source, "")).unit().text.contains("#pragma unroll 4"));
}

#[test]
fn options_define_macros_in_order() {
    let source = "_Static_assert(A == 1 && B(2) == 4 && M_PI == 3, \"\");\n#ifdef C\n#error\n#endif";
    assert_eq!(compile(source, "-D A -D 'B(x)=x * x' -DC -UC -DM_PI=3").log, "");
}

#[test]
fn a_unit_keeps_its_meaning_without_macros() {
    let source = "#undef NAN\n#define E\n#define NEG -\n#include \"name.h\"\nint f(int NAN) {\n#pragma unroll 2\n\
        for (;;) return -NEG NAN +E+ 1; }";
    let unit = value(compile(source, "-DNAN=1")).unit().clone();
    assert_eq!(
        value(restore(&unit)).unit().text.split_whitespace().collect::<Vec<_>>(),
        unit.text.split_whitespace().collect::<Vec<_>>()
    );
    assert!(unit.text.contains("#pragma unroll 2") && unit.text.contains("\"name.h\""), "{}", unit.text);
}

#[test]
fn predefined_macros_survive_a_redefined_type() {
    let source = "_Static_assert(sizeof(INFINITY) == 4 && sizeof(NAN) == 4 && sizeof(HUGE_VAL) == 8, \"\");";
    for options in ["-Dfloat=double", "-Ddouble=float"] {
        assert_eq!(compile(source, options).log, "");
    }
}

#[test]
fn a_backslash_outside_a_literal_is_spelled_as_it_is() {
    assert_eq!(expansion("#define s(x) #x", r"s(%d\n) s(: @\n)"), r#""%d\n" ": @\n""#);
    assert_fails(compile("#define s(x) #x\ns(a\\)", ""), "an invalid string literal");
}
