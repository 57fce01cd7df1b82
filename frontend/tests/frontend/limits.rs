//! Deep and large sources build up to the limits, and get an error past them.

use crate::{assert_fails, build, on_a_large_stack, value};

fn kernel(body: &str) -> String {
    format!("#define F(x) x\nkernel void k(global int *p, int x) {{ {body}; }}")
}

/// `line(0)`, `line(1)` and so on.
fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn nesting_is_limited() {
    let shapes = [
        ("x = ", "(", "x", " + 1)"),
        ("x = ", "- ", "x", ""),
        ("x = ", "(long)", "x", ""),
        ("x = ", "p[", "x", "]"),
        ("x = ", "min(1, ", "x", ")"),
        ("x = ", "x ? 1 : ", "x", ""),
        ("x = ", "({ ", "x", "; })"),
        ("x = ", "F(", "x", ")"),
        ("", "x = ", "1", ""),
        ("", "{", "", "}"),
        ("", "if (p[0]) x++; else ", "", ""),
        ("", "while (x--) ", "", ""),
        ("", "switch (x) case 1: ", "", ""),
        ("int ", "*", "q", ""),
        ("int ", "(", "q", ")"),
        ("int q", "[1]", "", ""),
        ("int q = ", "{", "1", "}"),
        ("", "struct { ", "int a", "; } a"),
        ("\n#if ", "(", "1", ")"),
    ];
    on_a_large_stack(|| {
        for (start, open, middle, close) in shapes {
            let end = if start.contains("#if") { "\n#endif\n" } else { "" };
            let source =
                |depth| kernel(&[start, &open.repeat(depth), middle, &close.repeat(depth), end].concat());
            value(build(source(1000), ""));
            assert_fails(build(source(5000), ""), "limit");
        }
    });
}

#[test]
fn chains_are_limited() {
    on_a_large_stack(|| {
        let sum = |terms| kernel(&format!("*p = x{}", " + x".repeat(terms)));
        value(build(sum(30_000), ""));
        assert_fails(build(sum(40_000), ""), "nested too deeply");
        let calls = |depth| numbered(depth, |n| format!("void f{}(void) {{ f{n}(); }}", n + 1));
        let calls =
            |depth| format!("void f0(void) {{}} {}\n{}", calls(depth), kernel(&format!("f{depth}()")));
        value(build(calls(1000), ""));
        assert_fails(build(calls(2000), ""), "calls are nested deeper");
    });
}

#[test]
fn many_labels_do_not_nest() {
    on_a_large_stack(|| {
        value(build(
            kernel(&format!(
                "switch (x) {{ {} }}",
                numbered(10_000, |n| format!("case {n}: *p = {n}; break;"))
            )),
            "",
        ));
        value(build(kernel(&numbered(10_000, |n| format!("if (p[{n}]) goto l{n}; x++; l{n}:;"))), ""));
        let states = numbered(1000, |n| {
            format!("s{n}: if (p[x++]) goto s{}; goto s{};", (n * 7 + 1) % 1000, n * 13 % 1000)
        });
        value(build(kernel(&states), ""));
        let backwards = numbered(1000, |n| format!("l{n}: x++;"))
            + &numbered(1000, |n| format!("if (p[{n}]) goto l{n};"));
        assert_fails(build(kernel(&backwards), ""), "nested too deeply");
    });
}

#[test]
fn growth_is_limited() {
    on_a_large_stack(|| {
        let doubling = numbered(40, |n| format!("#define A{} A{n} A{n}\n", n + 1));
        assert_fails(build(format!("#define A0\n{doubling}A40"), ""), "macros expand to more than");
        let pasting = format!("#define C(x) x##x\n#define D(x) C(x)\n{}a{}", "D(".repeat(40), ")".repeat(40));
        assert_fails(build(pasting, ""), "macros expand to more than");
        assert_fails(build("#include \"self.h\"", ""), "#include nested more than");
        assert_fails(build(kernel("int a[1 << 20][1 << 20]"), ""), "type is larger than");
        let arrays = numbered(3, |n| format!("constant char a{n}[1 << 29] = {{1}};"));
        assert_fails(build(arrays, ""), "variables take more than");
        value(build(format!("constant int x = {}1{};", "(".repeat(100), " ?: 0)".repeat(100)), ""));
        assert_fails(build(kernel("int a[] = {[0 ... 1 << 24] = 1}"), ""), "ranges make more than");
    });
}
