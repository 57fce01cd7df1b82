"""`ferrocl check`, run as a user runs it. `FERROCL` names the command, if it is not the debug build."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from cases import CASES

HERE = Path(__file__).parent
FERROCL = os.environ.get("FERROCL", HERE / "../../target/debug/ferrocl")
PLANTED = [name for name, case in CASES.items() if case.marks]
CORRECT = [name for name, case in CASES.items() if not case.marks]

HOST = """
import os, sys, numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices())
queue, flags = cl.CommandQueue(context), cl.mem_flags
def build(source, *options):
    return cl.Program(context, source).build(list(options), cache_dir=False).all_kernels()[0]
def buffer(data):
    return cl.Buffer(context, flags.COPY_HOST_PTR, hostbuf=data)
def read(memory):
    data = np.empty(memory.size // 4, np.int32)
    cl.enqueue_copy(queue, data, memory)
    return data
INCREMENT = "kernel void increment(global int *a) { a[get_global_id(0)] += 1; }"
"""


def ferrocl(*arguments, **variables):
    command = [FERROCL, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, env=os.environ | variables)


def cases(*names):
    return ["--", sys.executable, HERE / "cases.py", *names]


def host(script):
    return ["--", sys.executable, "-c", HOST + script]


def errors(ran):
    return [line for line in ran.stderr.splitlines() if ": error: " in line]


def lines(result):
    places = result["locations"] + result["relatedLocations"]
    return [place["physicalLocation"]["region"]["startLine"] for place in places]


@pytest.fixture(scope="module", params=[[], ["--backend", "cranelift"]], ids=["default", "cranelift"])
def suite(request, tmp_path_factory):
    """What each kernel prints, and what is found in it."""
    sarif = tmp_path_factory.mktemp("suite") / "found.sarif"
    ran = ferrocl("check", "--sarif", sarif, *request.param, *cases())
    printed = dict(line.split() for line in ran.stdout.splitlines())
    assert (ran.returncode, list(printed)) == (1, list(CASES)), ran.stderr
    results = json.loads(sarif.read_text())["runs"][0]["results"]
    found = {name: [one for one in results if one["message"]["text"].endswith(f"`{name}`")] for name in CASES}
    return printed, found


@pytest.fixture(scope="module")
def unchecked():
    return dict(line.split() for line in ferrocl("run", *cases(*CORRECT)).stdout.splitlines())


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_bug_is_found_at_its_lines_and_nowhere_else(suite, name):
    found = set()
    for result in suite[1][name]:
        sides = 2 if result["ruleId"] in ("race", "fence") else 1
        found |= {(result["ruleId"], line) for line in lines(result)[:sides]}
    assert found == set(CASES[name].marks)


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_kernel_draws_no_report_and_keeps_its_result(suite, unchecked, name):
    assert (suite[0][name], suite[1][name]) == (unchecked[name], [])


def test_a_report_gives_the_line_the_calls_the_work_item_and_the_count():
    line = CASES["private_overflow_in_a_callee"].marks[0][1]
    assert ferrocl("check", *cases("private_overflow_in_a_callee")).stderr.split("\n\n")[-2] == (
        f"<source>:{line}:9: error: write of 4 bytes at index 4 of `tight`, which has 4 elements (16 bytes)"
        " [out-of-bounds]\n"
        f"{line:5} | values[k] = k; // <- out-of-bounds\n"
        "      | ^\n"
        f"      = in `fill`, called at <source>:{line + 6}:5\n"
        "      = work-item 0 (local id 0 in group 0), kernel `private_overflow_in_a_callee`, 256 times"
    )


def test_a_write_to_a_read_only_buffer_is_reported_and_done():
    script = """
memory = cl.Buffer(context, flags.READ_ONLY | flags.COPY_HOST_PTR, hostbuf=np.zeros(8, np.int32))
build(INCREMENT)(queue, (8,), None, memory)
print(read(memory).sum())"""
    ran = ferrocl("check", *host(script))
    assert (ran.stdout, len(errors(ran)), ran.returncode) == ("8\n", 1, 1)


@pytest.mark.parametrize("name", ["scatter_bytes", "tiny_groups", "one_group"])
def test_the_worst_cases_add_less_than_nine_times_their_buffers(name):
    plain, checked = (
        ferrocl(way, "--", sys.executable, HERE / "memory.py", name) for way in ("run", "check")
    )
    assert 1 < float(checked.stdout.split()[1]) - float(plain.stdout.split()[1]) < 9


def test_a_race_names_both_work_items_however_far_apart():
    ran = ferrocl(
        "check",
        *host(r'''
build("""kernel void k(global uchar *a) {
    size_t i = get_global_id(0);
    if (get_group_id(0) % 3) barrier(CLK_GLOBAL_MEM_FENCE);
    a[i] = i;
    if (i == 299999) a[i] = a[70001];
}""")(queue, (300000,), (48,), buffer(np.zeros(300000, np.uint8))).wait()'''),
    )
    assert [line.split(" = ")[1] for line in ran.stderr.splitlines() if " = work-item" in line] == [
        "work-item 299999 (local id 47 in group 6249), kernel `k`, 1 time",
        "work-item 70001 (local id 17 in group 1458)",
    ]


def test_a_stray_write_is_not_carried_out():
    ran = ferrocl(
        "check",
        *host("""
whole = buffer(np.zeros(64, np.int32))
build(INCREMENT)(queue, (64,), None, whole.get_sub_region(0, 128))
print(read(whole).sum())"""),
    )
    assert (ran.stdout, len(errors(ran)), ran.returncode) == ("32\n", 1, 1)


def test_children_fail_the_command_and_their_counts_add_up():
    script = '"$@" 2>/dev/null; "$@" 2>/dev/null; true'
    ran = ferrocl("check", "--", "sh", "-c", script, "sh", *cases("rounded_up_launch")[1:])
    assert (len(errors(ran)), ran.returncode) == (1, 1)
    assert "32 times" in ran.stderr


def test_the_programs_own_exit_code_and_a_sudden_end_lose_nothing():
    launch = "build(INCREMENT)(queue, (9,), None, buffer(np.zeros(8, np.int32))).wait()"
    ran = ferrocl("check", *host(f"{launch}; os._exit(7)"))
    assert (len(errors(ran)), ran.returncode) == (1, 7)


def test_the_variable_does_what_the_command_does(tmp_path):
    sarif = tmp_path / "found.sarif"
    ran = ferrocl("run", *cases("missing_barrier"), FERROCL_CHECK="1", FERROCL_CHECK_SARIF=str(sarif))
    expected = ferrocl("check", *cases("missing_barrier")).stderr.split("\n\n")[-2]
    assert (ran.stderr.split("\n\n")[-2], ran.returncode) == (expected, 1)
    assert json.loads(sarif.read_text())["runs"][0]["results"][-1]["ruleId"] == "race"
    assert ferrocl("run", *cases("histogram"), FERROCL_CHECK="1").returncode == 0


def test_suppressions_match_a_kind_with_a_kernel_function_or_line(tmp_path):
    known, line = tmp_path / "known.txt", CASES["read_past_end"].marks[0][1]
    rules = (
        f"\ufeff# Known.\r\nrace missing_*\r\n* fill # A helper.\r\nout-of-bounds read_past_end:{line}\r\n"
    )
    known.write_bytes(rules.encode())
    names = ["missing_barrier", "private_overflow_in_a_callee", "read_past_end"]
    ran = ferrocl("check", "--suppress", known, *cases(*names))
    assert (errors(ran), ran.returncode) == ([], 0)
    assert ran.stderr.endswith(", 3 suppressed\n")
    assert len(errors(ferrocl("check", "--suppress", known, *cases("missing_return")))) == 1
    known.write_text("\nrace a\nraces b\n")
    assert (
        f'{known}:3: no finding is of the kind "races"'
        in ferrocl("check", "--suppress", known, "true").stderr
    )


def test_nans_are_found_on_request_where_they_begin():
    program = host(r'''
build("""kernel void k(global float *a) {
    float lowest = -INFINITY, x = a[0];
    float root = sqrt(x - 1);
    a[0] = fmin(lowest, x) + 2 * root;
}""")(queue, (1,), None, buffer(np.zeros(1, np.float32))).wait()''')
    assert errors(ferrocl("check", *program)) == []
    assert errors(ferrocl("check", "--nan", *program)) == [
        "<source>:3:11: error: finite numbers give a NaN [nan]"
    ]


def test_mapped_released_and_freed_memory():
    ran = ferrocl(
        "check",
        *host("""
kernel, memory = build(INCREMENT), buffer(np.zeros(64, np.int32))
half, _ = cl.enqueue_map_buffer(queue, memory, cl.map_flags.WRITE, 128, (32,), np.int32)
kernel(queue, (32,), None, memory).wait()
kernel(queue, (33,), None, memory).wait()
half.base.release(queue)
del half
kernel(queue, (64,), None, memory).wait()
shared = cl.svm_empty(context, cl.svm_mem_flags.READ_WRITE, 8, np.int32)
kernel(queue, (8,), None, cl.SVM(shared)).wait()
shared.base.release()
cl.enqueue_nd_range_kernel(queue, kernel, (8,), None).wait()
kernel.set_arg(0, memory)
memory.release()
try:
    cl.enqueue_nd_range_kernel(queue, kernel, (8,), None)
except cl.Error:
    pass"""),
    )
    assert [error.split(": error: ")[1] for error in errors(ran)] == [
        "read of 4 bytes at index 32 of `a`, which the host has mapped for writing [mapped]",
        "read of 4 bytes at index 0 of `a`, which has been freed [released]",
        "`increment` is launched after its argument `a` has been released [released]",
    ]


def test_every_way_to_write_a_buffer_gives_it_values():
    ran = ferrocl(
        "check",
        *host("""
kernel, first, second = build(INCREMENT), *[cl.Buffer(context, 0, 256) for _ in range(2)]
cl.enqueue_copy(queue, first, np.zeros(16, np.int32))
cl.enqueue_fill_buffer(queue, first, np.int32(0), 64, 64)
cl.enqueue_map_buffer(queue, first, cl.map_flags.WRITE, 128, (16,), np.int32)[0].base.release(queue)
build("kernel void k(global int *a) { a[16 + get_global_id(0)] = 0; }")(queue, (15,), None, first[128:])
cl.enqueue_copy(queue, second, first)
kernel(queue, (64,), None, second).wait()"""),
    )
    assert len(errors(ran)) == 1
    assert "at index 63 of `a`" in ran.stderr
    assert "1 time\n" in ran.stderr


def test_failed_calls_and_leaks_are_notes():
    ran = ferrocl(
        "check",
        *host("""
import ctypes
ctypes.pythonapi.Py_IncRef(ctypes.py_object(buffer(np.zeros(1))))
try:
    cl.Buffer(context, 0, 0)
except cl.Error:
    pass"""),
    )
    assert ran.returncode == 0
    assert "note: clCreateBuffer: CL_INVALID_BUFFER_SIZE: the size is zero [failed-call]" in ran.stderr
    assert "note: memory object never released [leak]" in ran.stderr


def test_newer_opencl_c_is_checked_too():
    ran = ferrocl(
        "check",
        *host(r'''
kernel = build("""global int launches;
int get(const int *p, int at) { return p[at]; }
kernel void k(global int *a) {
    local int tile[20];
    int l = get_local_id(0), own[2] = {l, 1};
    tile[l] = work_group_reduce_add(l) + sub_group_broadcast(l, 0);
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    int near = get(tile, l ^ 1) + get(own, 1) + get(&launches, 0);
    near += 1000 * (to_local(tile) && !to_global(own));
    if (get_global_id(0) == 3) printf("%s %d\\n", "near", near + sub_group_ballot(1).x);
    a[get_global_id(0)] = near + tile[0];
}""", "-cl-std=CL2.0")
kernel(queue, (30,), (20,), buffer(np.zeros(30, np.int32))).wait()'''),
    )
    assert ran.stdout == "near 1199\n"
    assert errors(ran) == ["<source>:11:34: error: data race: read of 4 bytes at index 0 of `tile` [race]"]


def test_a_program_from_a_binary_is_quoted_and_cannot_steer_the_terminal():
    ran = ferrocl(
        "check",
        *host(r"""
source = '\n#line 7 "\x1b[2J.cl"\n' + INCREMENT
binaries = cl.Program(context, source).build(cache_dir=False).binaries
kernel = cl.Program(context, context.devices, binaries).build().increment
kernel(queue, (9,), None, buffer(np.zeros(8, np.int32))).wait()"""),
    )
    assert "    7 | kernel void increment" in ran.stderr
    assert "\x1b" not in ran.stderr


def error_lines(ran):
    return sorted(int(error.split(":")[1]) for error in errors(ran))


def test_collectives_pass_on_the_uninitialised_values_that_they_use():
    ran = ferrocl(
        "check",
        *host(r'''
memory = buffer(np.zeros(128, np.int32))
build("""kernel void k(global int *a) {
    int l = get_local_id(0), some;
    if (l < 8) some = l;
    a[l] = work_group_reduce_add(some);
    a[l + 16] = sub_group_broadcast(some, 9);
    a[l + 32] = sub_group_ballot(some > 3).x;
    a[l + 48] = sub_group_ballot(some > 3).x & 255;
    a[l + 64] = work_group_broadcast(some, 7);
    int before = work_group_scan_exclusive_add(some);
    if (l < 9) a[l + 80] = before;
    if (l < 8) a[l + 96] = sub_group_non_uniform_reduce_max((long)some);
    a[l + 112] = sub_group_reduce_add(l < 8 ? some : 1);
}""", "-cl-std=CL2.0")(queue, (16,), (16,), memory)
print(read(memory)[[48, 64, 88, 96, 112]].tolist())'''),
    )
    assert (ran.stdout, error_lines(ran)) == ("[240, 7, 28, 7, 36]\n", [4, 5, 6])


def test_nans_are_found_in_arguments_choices_and_special_cases():
    program = host(r'''
build("""float same(float x) { return x; }
kernel void k(global float *a) {
    float x = a[0];
    a[1] = same(1 / x);
    a[2] = x < 1 ? 2 / x : 0;
    a[3] = pow(x - 1, 0.5f);
    a[4] = x != 0 ? 3 / x : INFINITY;
    a[5] = select(x, INFINITY, x == 0);
    a[6] = same(a[1] + 1) + (x < 1 ? a[2] * 2 : 0) + pow(-a[1], 0.5f);
}""")(queue, (1,), None, buffer(np.zeros(8, np.float32))).wait()''')
    assert error_lines(ferrocl("check", "--nan", *program)) == [4, 5, 6]


def test_a_pointer_that_is_stored_through_a_generic_one_keeps_its_object():
    ran = ferrocl(
        "check",
        *host(r'''
build("""void point(int **to, int *at) { *to = at; }
kernel void k(global int *a) {
    int first[4] = {a[0]}, second[4] = {a[0]}, *p, *q;
    point(&p, first), point(&q, second);
    a[1] = p[32];
}""", "-cl-std=CL2.0")(queue, (1,), None, buffer(np.zeros(2, np.int32))).wait()'''),
    )
    assert [error.split(": error: ")[1] for error in errors(ran)] == [
        "read of 4 bytes at index 32 of `first`, which has 4 elements (16 bytes) [out-of-bounds]"
    ]


def test_a_pointer_outside_its_object_can_be_kept_for_another_kernel():
    ran = ferrocl(
        "check",
        *host(r'''
program = cl.Program(context, """global int *global one_based;
kernel void keep(global int *other, global int *a) { one_based = a - 1; }
kernel void use(global int *a, global int *other) { one_based[get_global_id(0) + 1] = 1; }
""").build("-cl-std=CL2.0", cache_dir=False)
memory, other = [buffer(np.zeros(16, np.int32)) for _ in range(2)]
program.keep(queue, (1,), None, other, memory)
program.use(queue, (16,), None, memory, other)
print(read(memory).sum())'''),
    )
    assert (ran.stdout, errors(ran)) == ("16\n", [])


def test_a_report_quotes_the_right_line_after_a_renumbering():
    ran = ferrocl(
        "check",
        *host(r"""
kernel = build("typedef int preamble;\n#line 1\n" + INCREMENT)
kernel(queue, (9,), None, buffer(np.zeros(8, np.int32))).wait()"""),
    )
    assert "kernel void increment" in ran.stderr and "preamble" not in ran.stderr


def test_a_report_does_not_quote_from_a_pipe():
    ran = ferrocl(
        "check",
        *host(r"""
reader, writer = os.pipe()
os.write(writer, b"input")
os.close(writer)
kernel = build(f'#line 1 "/dev/fd/{reader}"\n' + INCREMENT)
kernel(queue, (9,), None, buffer(np.zeros(8, np.int32))).wait()
print(os.read(reader, 5).decode())"""),
    )
    assert (ran.stdout, len(errors(ran))) == ("input\n", 1)


def test_a_name_cannot_break_or_reverse_a_line_of_a_report():
    ran = ferrocl(
        "check",
        *host(r"""
kernel = build('#line 1 "a\u2028b\u202ec"\n' + INCREMENT)
kernel(queue, (9,), None, buffer(np.zeros(8, np.int32))).wait()"""),
    )
    assert [error.split(":")[0] for error in errors(ran)] == ["a\ufffdb\ufffdc"]
