"""The kernel cache, damaged or out of reach."""

import os

from numpy.testing import assert_array_equal as same

from support import build, case, i32, run, scratch, smoke, spawn


@case
def test_truncated_cache_files_are_rebuilt():
    assert spawn(smoke, 15).wait() == 0
    for path in scratch("cache").rglob("*"):
        if path.is_file():
            os.truncate(path, path.stat().st_size // 2)
    smoke(15)


@case
def test_unwritable_home():
    scratch("file").touch()  # Nobody, not even root, can make a directory under a plain file.
    os.environ["HOME"] = str(scratch("file/home"))
    del os.environ["XDG_CACHE_HOME"]
    smoke(16)


@case
def test_edited_header_in_a_quoted_path_with_spaces():
    folder = scratch("my kernel files")
    folder.mkdir()
    for value in 17, 71:
        (folder / "value.h").write_text(f"#define VALUE {value}\n")
        program = build('#include "value.h"\nkernel void k(global int *o) { *o = VALUE; }', f'-I "{folder}"')
        same(run(program, (1,), None, i32([0])), [value])
