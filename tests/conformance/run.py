#!/usr/bin/env python3
"""Runs an already built Khronos conformance suite (OpenCL-CTS) in wimpy mode, and prints a table.

    ferrocl run -- tests/conformance/run.py SUITE/test_conformance api 'basic:vload*'

Every test is a process of its own with a time limit. The table counts a crash as failed, and a test
that was sampled out or ran out of time as not run. The exit status is 1 if any test failed.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
COLUMNS = ("passed", "failed", "skipped", "not run")
OUT_OF_TIME = "out of time"


@dataclass(frozen=True)
class Test:
    folder: str
    program: Path
    name: str


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path, help="the test_conformance folder of a build")
    parser.add_argument("chosen", nargs="*", metavar="FOLDER[:TEST]", help="patterns (default: all)")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run one in N tests of a folder")
    parser.add_argument("--limit", type=float, default=60, help="seconds for one test (default: 60)")
    parser.add_argument("--jobs", type=int, default=1, help="tests to run at once (default: 1)")
    parser.add_argument("--logs", type=Path, default=Path("target/conformance"), help="folder for the logs")
    parser.add_argument("--resume", action="store_true", help="keep the passes and skips in the logs")
    parser.add_argument("--pass", dest="extra", action="append", default=[], help="an argument for the suite")
    return parser.parse_intermixed_args()


def find_tests(suite: Path, chosen: list[str]) -> dict[str, list[Test]]:
    """The tests of each folder that match a pattern."""
    patterns = [pattern.lower().partition(":") for pattern in chosen or ["*"]]
    found = {}
    for program in sorted(suite.resolve().rglob("test_*")):
        folder = str(program.parent.relative_to(suite.resolve()))
        names = [name or "*" for wanted, _, name in patterns if fnmatch(folder.lower(), wanted)]
        if names and program.is_file() and os.access(program, os.X_OK):
            listed = subprocess.check_output([program, "--list"], text=True).split()
            matching = [name for name in listed if any(fnmatch(name.lower(), wanted) for wanted in names)]
            found[folder] = [Test(folder, program, name) for name in matching]
    return found


def execute(test: Test, log: Path, options: argparse.Namespace) -> str:
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as out:
        report = Path(scratch, "report.json")
        variables = {"CL_WIMPY_MODE": "1", "CL_CONFORMANCE_RESULTS_FILENAME": str(report)}
        try:
            status = subprocess.call(
                [test.program, test.name, *options.extra],
                # Some tests open files beside their program.
                cwd=test.program.parent,
                env=os.environ | variables | {"XDG_CACHE_HOME": scratch},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                timeout=options.limit,
            )
        except subprocess.TimeoutExpired:
            return OUT_OF_TIME
        if status < 0:
            print(f"killed by {signal.Signals(-status).name}", file=out)
        if status != 0 or not report.exists():
            return "failed"
        results = json.loads(report.read_text())["results"]
        # The conversions report under the name of their folder.
        return OUTCOMES[results.get(test.name) or results[test.folder]]


def run(test: Test, options: argparse.Namespace) -> str:
    log: Path = options.logs / test.folder / f"{test.name}.log"
    record = log.with_suffix(".outcome")
    if options.resume and record.exists() and record.read_text() in ("passed", "skipped"):
        return record.read_text()
    log.parent.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()
    outcome = execute(test, log, options)
    record.write_text(outcome)
    where = "" if outcome in ("passed", "skipped") else f", see {log}"
    print(f"{test.folder}:{test.name} {outcome} ({time.monotonic() - start:.1f} s){where}", file=sys.stderr)
    return outcome


def print_table(folders: dict[str, list[Test]], outcomes: dict[Test, str]) -> None:
    def row(*cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|")

    row("folder", *COLUMNS)
    row("---", *["---:"] * len(COLUMNS))
    everything = [test for tests in folders.values() for test in tests]
    for folder, tests in (folders | {"**all**": everything}).items():
        counts = Counter(outcomes.get(test, "not run") for test in tests)
        counts["not run"] += counts[OUT_OF_TIME]
        row(folder, *(counts[column] for column in COLUMNS))
    for kind in "failed", OUT_OF_TIME:
        if names := [f"{test.folder}:{test.name}" for test, outcome in outcomes.items() if outcome == kind]:
            print(f"\n{kind.capitalize()}: {', '.join(names)}")


def main() -> int:
    options = parse_arguments()
    folders = find_tests(options.suite, options.chosen)
    sample = [test for tests in folders.values() for test in tests[:: options.every]]
    if not sample:
        sys.exit(f"no test under {options.suite} matches")
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = dict(zip(sample, pool.map(lambda test: run(test, options), sample), strict=True))
    print_table(folders, outcomes)
    return int("failed" in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
