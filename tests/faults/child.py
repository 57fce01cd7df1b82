"""The process that `support.spawn` starts. usage: child.py MODULE FUNCTION [ARGUMENT ...]"""

import resource
import sys
from importlib import import_module

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    function = getattr(import_module(sys.argv[1]), sys.argv[2])
    getattr(function, "body", function)(*sys.argv[3:])
