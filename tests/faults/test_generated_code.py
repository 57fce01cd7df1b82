"""Machine-written sources: long, deep and full of barriers."""

import numpy as np
import pyopencl as cl
from numpy.testing import assert_array_equal as same

from support import cap_memory, case, run, u32, unless_refused


@case
def test_chain_of_conditional_barriers_builds_in_time():
    cap_memory()
    stages = "".join(
        f"if (mask >> {i} & 1) {{ t[l] = v; barrier(CLK_LOCAL_MEM_FENCE);"
        f" v += t[(l + {i}) & 7]; barrier(CLK_LOCAL_MEM_FENCE); }}\n"
        for i in range(24)
    )
    source = (
        "kernel void k(global uint *o, uint mask) { local uint t[8];"
        f" uint l = get_local_id(0), v = l * l;\n{stages} o[l] = v; }}"
    )
    v, mask = np.arange(8, dtype=u32) ** 2, 0xB6D35A
    for i in range(24):
        v = v + np.roll(v, -i) if mask >> i & 1 else v
    same(run(source, (8,), (8,), np.zeros(8, u32), u32(mask)), v)


@case
def test_deep_parentheses_and_long_straight_line_code():
    """Depth 200 and 3,000 statements must work. Depth 10,000 may fail to build, but must not crash."""

    def nested(depth, rest=""):
        return "kernel void k(global uint *o) {{ uint v = {}*o{};\n{} *o = v; }}".format(
            "(" * depth, " + 1)" * depth, rest
        )

    cap_memory()
    v = 205
    for i in range(3000):
        v = ((v ^ v >> 7) * 33 + i) % 2**32
    lines = "".join(f"v = (v ^ v >> 7) * 33 + {i};\n" for i in range(3000))
    same(run(nested(200, lines), (1,), None, u32([5])), [v])
    unless_refused(
        lambda: same(run(nested(10000), (1,), None, u32([5])), [10005]), cl.status_code.BUILD_PROGRAM_FAILURE
    )
