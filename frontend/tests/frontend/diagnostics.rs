//! What the log says.

use crate::{assert_fails, build, compile};

#[test]
fn errors_are_traced_through_includes_and_macros() {
    let expected = "\
In file included from k.cl:1:
In file included from dir/outer.h:2:
inner.h:2:22: error: use of undeclared identifier 'missing'
int f(void) { return BAD(1); }
                     ^
inner.h:1:21: note: expanded from macro 'BAD'
#define BAD(x) (x + missing)
                    ^
1 error generated.
";
    assert_eq!(compile("#include \"dir/outer.h\"", "").log, expected);
}

#[test]
fn each_mistake_is_reported_once() {
    let source = "struct s { int a : 3; int b; };
        kernel void k(global int *out, real x) {
            int i = nothing, j;
            if (out + ) { out.x = 1; } else i = 2
            for (i = 0; i < ; i++) { }
            int a[] = {1, +};
            out[i] = x;
        }
        void f(void) { return 1; }";
    let log = compile(source, "").log;
    let places: Vec<_> = log.lines().filter_map(|line| Some(line.split_once(": error")?.0)).collect();
    let expected = ["1:16", "2:40", "3:21", "4:23", "4:31", "4:50", "5:29", "6:28", "9:24"];
    assert_eq!(places, expected.map(|place| format!("k.cl:{place}")), "{log}");
}

#[test]
fn a_failed_overload_lists_its_nearest_candidates() {
    let log = compile("float f(float4 a, float2 b) { return dot(a, b); }", "").log;
    assert!(log.contains("no matching function for call to 'dot' with arguments (float4, float2)"), "{log}");
    assert!(log.contains("note: candidate function: float dot(float4, float4)"), "{log}");
}

#[test]
fn warnings_can_be_hidden_or_made_errors() {
    let source = "void f(global float2 *a) { global float4 *b = a; }";
    let message = "incompatible pointer types initializing '__global float4 *' with an expression of type '__global float2 *'";
    let plain = compile(source, "");
    assert!(plain.value.is_some() && plain.log.contains(&format!("warning: {message}")), "{}", plain.log);
    assert_eq!(compile(source, "-w -Werror").log, "");
    assert_fails(compile(source, "-Werror"), &format!("error: {message}"));
    assert_fails(
        compile(source, "-Werror=incompatible-pointer-types"),
        "[-Werror,-Wincompatible-pointer-types]",
    );
    assert_eq!(compile(source, "-Werror -Wno-error=incompatible-pointer-types").log, plain.log);
    assert_eq!(compile(source, "-Werror -Wno-incompatible-pointer-types").log, "");
    assert_eq!(compile(format!("#pragma clang diagnostic ignored \"-Weverything\"\n{source}"), "").log, "");
}

#[test]
fn a_misspelled_name_gets_a_suggestion() {
    let log = compile("void f(int width) { widht = get_globl_id(0); x = 1; get_globl_id(0); }", "").log;
    assert!(log.contains("did you mean 'width'?") && log.contains("did you mean 'get_global_id'?"), "{log}");
    assert!(log.contains("undeclared identifier 'x'\n"), "{log}");
}

#[test]
fn without_a_version_a_source_that_needs_3_0_builds_with_a_note() {
    let source = "int total; void add(int *x) { total += *x; } kernel void k(global int *x) { add(x); }";
    let outcome = compile(source, "-Werror");
    assert!(outcome.log.starts_with("note: the source is not valid OpenCL C 1.2"), "{}", outcome.log);
    assert!(ferrocl_frontend::restore(outcome.value.unwrap().unit()).value.is_some());
    assert_fails(compile(source, "-cl-std=CL1.2"), "changes address space");
}

#[test]
fn a_log_is_short_and_printable() {
    let log = compile(format!("void f(void) {{ /*\x1b[2J\0*/ {} }}", "x; ".repeat(10_000)), "").log;
    assert!(log.contains("too many errors") && log.len() < 10_000 && !log.contains(['\x1b', '\0']), "{log}");
}

#[test]
fn doubtful_code_draws_a_warning() {
    for (source, message) in [
        ("void f(void) { int a[2]; a[2] = 1; }", "array index 2 is past the end"),
        ("int f(int x) { return x % 0; }", "division by zero"),
        ("long f(void) { return 1 << 40; }", "modulo 32"),
        ("void f(int x) { x == 1; }", "comparison result unused"),
        (
            "void f(float x) { printf(\"%5.2f%% %d\", x, x); }",
            "'%d' cannot print an argument of type 'float'",
        ),
        ("void f(float x) { printf(\"%*f\", 1); }", "takes 2 arguments, but there are 1"),
        ("#define A 1\n#define A 2", "'A' macro redefined"),
        ("#warning look out", "look out"),
        ("#pragma OPENCL EXTENSION cl_none : enable", "unsupported OpenCL extension"),
        ("int f(int x) { if (x) return 1; }", "does not return a value"),
        ("void f(int x) { if (x = 1) {} }", "assignment as a condition"),
        ("void f(const int *p) { int *q = p; }", "discards qualifiers"),
        ("void f(int x) { int *p = x; }", "integer to pointer"),
        ("constant int a[1] = {1, 2};", "excess elements"),
        ("float4 f(float4 x) { return x * 0.5; }", "greater rank"),
        ("__attribute__((odd(1, (2)))) void f(void);", "unknown attribute 'odd'"),
    ] {
        let outcome = compile(source, "");
        assert!(outcome.value.is_some() && outcome.log.contains(message), "{source}\n{}", outcome.log);
    }
}

#[test]
fn code_that_a_constant_rules_out_draws_no_warning() {
    let source = "int f(int x, float4 v) { int a[N], *end = &a[N]; printf(\"%v4hlf %lu%%\", v, sizeof a[9]);
        if (N > 2) a[2] = 0; return (N > 2 && a[2]) + (Z ? x / Z : ({ x == 1; })); }";
    assert_eq!(compile(source, "-DN=2 -DZ=0").log, "");
}

#[test]
fn wrong_programs_are_refused() {
    for (source, message) in [
        ("#if 1", "unterminated conditional"),
        ("constant int x = 1 \u{2013} 2;", "unexpected character '\u{2013}' (U+2013)"),
        ("constant char x[] = \"open;", "missing terminating \" character"),
        ("#else", "#else without #if"),
        ("/* open", "unterminated /* comment"),
        ("#error no \"way\"", "error: no \"way\""),
        ("#include \"none.h\"", "'none.h' file not found"),
        ("#include \"/\"", "file not found"),
        ("int x;", "must reside in constant address space"),
        ("constant int x;", "must be initialized"),
        ("int f(void); constant int x = f();", "not a compile-time constant"),
        ("int f(int); float f(int);", "conflicting types for 'f'"),
        ("void f(void) {} void f(void) {}", "redefinition of 'f'"),
        ("void f(int, ...);", "variadic"),
        ("void (*f)(void);", "pointers to functions"),
        ("void f(void) { struct { int n, v[]; } s = {1, {2}}; }", "only a static variable"),
        ("constant struct { int n, v[]; } s[] = {{1, {2}}};", "nested flexible array"),
        ("constant struct { int n, v[]; } s = {1, 2};", "requires brace-enclosed"),
        ("enum e; enum e { A = sizeof(enum e) == 4 ? 1L << 40 : 1 };", "needed before its definition"),
        ("struct s { struct s inner; };", "incomplete type"),
        ("kernel int k(void) { return 0; }", "void return type"),
        ("kernel void k(int *p) {}", "pointer arguments to kernel functions"),
        ("void f(void) { local int x; }", "non-kernel function"),
        ("void f(void); kernel void k(void) { f(); }", "undefined reference to 'f'"),
        (
            "void g(void); void f(void) { g(); } void g(void) { f(); } kernel void k(void) { f(); }",
            "recursion",
        ),
        ("_Static_assert(sizeof(int) == 2, \"narrow\");", "failed \"narrow\""),
    ] {
        assert_fails(build(source, "-cl-std=CL1.2"), message);
    }
}

#[test]
fn wrong_statements_are_refused() {
    for (statement, message) in [
        ("int a[n];", "variable length arrays"),
        ("local int x = 1;", "cannot have an initializer"),
        ("local int *l = g;", "changes address space"),
        ("(local int *)g;", "changes address space"),
        ("*c = 1;", "read-only"),
        ("n + 1 = 2;", "not assignable"),
        ("v.xx = 1;", "duplicate components"),
        ("v.xy.z;", "illegal vector component"),
        ("v + v.xyz;", "invalid operands"),
        ("v % 2;", "invalid operands"),
        ("int4 i = v;", "incompatible types"),
        ("(int4)v;", "convert_"),
        ("(float4)(1, 2);", "too few elements"),
        ("if (v) {}", "scalar type"),
        ("unknown(1);", "implicit declaration of function 'unknown'"),
        ("k(1);", "too few arguments"),
        ("break;", "not in loop or switch"),
        ("goto nowhere;", "undeclared label"),
        ("goto own; { __label__ own; own: ; }", "undeclared label"),
        ("goto in; ({ in: ; });", "into a statement expression"),
        ("switch (n) { case 1: case 0 ... 2: ; }", "duplicate case"),
        ("switch (n) { case n: ; }", "not an integer constant"),
        ("int a[2] = {[2] = 1};", "exceeds array bounds"),
        ("__asm__(\"nop\");", "inline assembly"),
        ("asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(n));", "inline assembly"),
        ("asm = 1;", "undeclared identifier 'asm'"),
    ] {
        assert_fails(
            build(
                format!("kernel void k(global int *g, constant int *c, float4 v, int n) {{ {statement} }}"),
                "",
            ),
            message,
        );
    }
}

#[test]
fn a_compound_assignment_to_a_pointer_is_not_taken_for_a_null_constant() {
    let log = crate::build("kernel void k(global int *p, global int *q) { p -= q; *p = 1; }", "").log;
    assert!(log.contains("'long'"), "{log}");
}
