"""Stands for the build of the C++ kernel that suits this processor. `_kernel.pyi` is its contract."""

import os
from importlib import import_module
from importlib.util import find_spec

paths = [path for path in import_module("weald._cpu").paths if find_spec(f"weald._kernel_{path}")]
if not paths:
    raise ImportError("weald's kernel was built for a newer processor than this one. Install weald again here.")
path = os.environ.get("WEALD_SIMD") or paths[-1]
if path not in paths:
    raise ValueError(f"WEALD_SIMD is {path!r}, but this processor and build can run only {', '.join(paths)}.")

globals().update({k: v for k, v in vars(import_module(f"weald._kernel_{path}")).items() if not k.startswith("_")})
