//! Separate compilation, and what a module says of its kernels and variables.

use ferrocl_frontend::{Outcome, Unit, link, restore};
use ferrocl_ir::{ArgKind, Module, SourceShape, Space};

use crate::{assert_fails, build, compile, value};

fn link_all(sources: &[&str]) -> Outcome<Module> {
    let objects: Vec<_> = sources.iter().map(|source| value(compile(source, ""))).collect();
    link(&objects.iter().collect::<Vec<_>>())
}

const USER: &str = "int f(int); extern constant int c[]; static int own(void) { return 1; }
    inline int both(void) { return 2; }
    kernel void k(global int *out) { *out = f(c[*out]) + own() + both(); }";

#[test]
fn only_what_kernels_reach_is_linked() {
    let library = "constant int c[2] = {5, 6}, idle = 1; static int own(void) { return 3; }
        inline int both(void) { return 2; } void missing(void); void unused(void) { missing(); }
        int f(int x) { return x + own(); }";
    let module = value(link_all(&[USER, library]));
    let mut names: Vec<_> = module.functions.values().map(|function| &function.name).collect();
    names.sort();
    assert_eq!(names, ["both", "f", "k", "k.entry", "own", "own"]);
    assert_eq!(
        module.globals.values().map(|global| (global.size, &global.data[..])).collect::<Vec<_>>(),
        [(8, &[5, 0, 0, 0, 6][..])]
    );
}

#[test]
fn units_must_agree() {
    let f = "int f(int x) { return x; }";
    assert_fails(link_all(&[USER, f]), "undefined reference to 'c'");
    assert_fails(link_all(&[f, f]), "multiple definitions of 'f'");
    assert_fails(link_all(&[USER, "int f(long x) { return x; }"]), "does not match its definition");
    assert_fails(link_all(&[USER, "static int f(int x) { return x; }"]), "undefined reference to 'f'");
}

#[test]
fn overloads_link_whatever_their_types_are_called() {
    let user = "typedef float real; __attribute__((overloadable)) int f(size_t, global real *);
        kernel void k(global float *out) { *out = f(1, out); }";
    let library = "__attribute__((overloadable)) int f(ulong n, global float *p) { return 1; }
        __attribute__((overloadable)) int f(ulong n, local float *p) { return 2; }";
    value(link_all(&[user, library]));
}

#[test]
fn kernels_describe_their_arguments() {
    let source = "typedef struct { int a; } S; enum e { E };
        kernel __attribute__((reqd_work_group_size(2, 1 + 2, 4), vec_type_hint(uint4)))
        void k(const global unsigned int *restrict a, char b, float3 c, local volatile S *d, constant enum e f[]) {}";
    let kernel = &value(build(source, "")).kernels[0];
    assert_eq!(kernel.required_group_size, Some([2, 3, 4]));
    assert_eq!(kernel.attributes, "reqd_work_group_size(2,3,4) vec_type_hint(uint4)");
    let args = kernel
        .args
        .iter()
        .map(|arg| (&*arg.type_name, arg.kind, arg.offset, [arg.is_const, arg.is_restrict, arg.is_volatile]));
    let expected = [
        ("uint*", ArgKind::Pointer(Space::Global), 0, [true, true, false]),
        ("char", ArgKind::Value, 8, [false; 3]),
        ("float3", ArgKind::Value, 16, [false; 3]),
        ("S*", ArgKind::Local, 32, [false, false, true]),
        ("enum e*", ArgKind::Pointer(Space::Constant), 40, [true, false, false]),
    ];
    assert_eq!(args.collect::<Vec<_>>(), expected);
}

#[test]
fn variables_keep_their_names_types_and_places() {
    let module = value(build(
        "struct n { struct n *next; float2 v; };\nkernel void k(void) {\n  struct n head; }",
        "",
    ));
    let head = module.variables.values().find(|variable| variable.name == "head").unwrap();
    assert_eq!(
        (&*module.files[usize::from(head.loc.file)].name, head.loc.line, head.loc.column),
        ("k.cl", 3, 12)
    );
    let SourceShape::Record(members) = &module.source_types[head.ty].shape else { panic!("not a record") };
    assert!(matches!(module.source_types[members[0].2].shape, SourceShape::Pointer(to) if to == head.ty));
    assert_eq!((&*members[1].0, members[1].1, &*module.source_types[members[1].2].name), ("v", 8, "float2"));
}

#[test]
fn units_share_one_weak_definition() {
    let weak = "__attribute__((weak)) constant int c = 1; __attribute__((weak)) int f(void) { return c; }";
    let user = format!("{weak} int g(void); kernel void k(global int *out) {{ *out = f() + g() + c; }}");
    let library = format!("{weak} int g(void) {{ return f() + c; }}");
    let module = value(link_all(&[user.as_str(), library.as_str()]));
    assert_eq!(module.functions.values().filter(|function| function.name == "f").count(), 1);
    assert_eq!(module.globals.values().count(), 1);
}

#[test]
fn an_external_definition_comes_before_an_inline_one() {
    let user = "int f(void); kernel void k(global int *out) { *out = f(); }";
    let inline = "int missing(void); inline int f(void) { return missing(); }";
    value(link_all(&[user, inline, "extern inline int f(void) { return 2; }"]));
    assert_fails(link_all(&[user, inline]), "undefined reference to 'missing'");
}

#[test]
fn overloads_link_whichever_typedef_names_a_struct() {
    let types = "typedef struct { int a; } A; typedef A B; __attribute__((overloadable))";
    let user = format!("{types} int f(B); kernel void k(global B *out) {{ out->a = f(*out); }}");
    let library = format!("{types} int f(A a) {{ return a.a; }}");
    value(link_all(&[user.as_str(), library.as_str()]));
}

#[test]
fn a_binary_drops_the_values_that_a_flexible_array_member_cannot_take() {
    let text = "typedef struct { int n, v[]; } S; constant S rows[2] = {{1, {7}}, {2, 8}};
        kernel void k(global int *out) { S own = {3, {9}}; *out = rows[*out].n + own.n; }";
    let object = value(restore(&Unit { options: String::new(), text: text.to_owned() }));
    let module = value(link(&[&object]));
    let rows = module.globals.values().next().unwrap();
    assert_eq!((rows.size, &rows.data[..]), (8, &[1, 0, 0, 0, 2][..]));
}
