"""Runs pyvkfft's own unittest classes on the first OpenCL device, whatever its type.

pyvkfft-test accepts only CL_DEVICE_TYPE_GPU, so the suite's context table is filled in
beforehand. Its worker processes would not see that, so its pools are made of threads.

usage: pyvkfft_run.py CLASS.METHOD [ATTRIBUTE=VALUE ...]
"""

import ast
import multiprocessing.dummy
import sys
import unittest
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
from pyvkfft.test import test_fft


class Result(unittest.TestResult):
    subtests = 0

    def addSubTest(self, test, subtest, err):
        self.subtests += 1
        params = " ".join(f"{k}={v}" for k, v in subtest.params.items() if v and k != "backend")
        print("FAIL" if err else "PASS", sys.argv[1], params, err[1] if err else "")

    def addSuccess(self, test):
        if not self.subtests:
            print("PASS", test)

    def addSkip(self, test, reason):
        print("SKIP", test, reason)

    def addError(self, test, err):
        print("FAIL", test, self._exc_info_to_string(err, test))

    addFailure = addError


def main():
    test_fft.multiprocessing = SimpleNamespace(get_context=lambda method: multiprocessing.dummy)
    device = cl.get_platforms()[0].get_devices()[0]
    context = cl.Context([device])
    test_fft.gpu_ctx_dic["pyopencl"] = (
        device,
        context,
        cl.CommandQueue(context),
        "cl_khr_fp64" in device.extensions,
    )

    class_name, method = sys.argv[1].split(".")
    case = getattr(test_fft, class_name)(method)
    case.serial, case.verbose = True, False
    for key, value in (arg.split("=") for arg in sys.argv[2:]):
        setattr(case, key, getattr(np, value) if key == "dtype" else ast.literal_eval(value))
    case.run(Result())


if __name__ == "__main__":
    main()
