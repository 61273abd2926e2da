"""Stands for the build of the C++ kernel that suits this processor. `_kernel.pyi` is its contract."""

import os
from importlib import import_module

paths = import_module("weald._cpu").paths
path = os.environ.get("WEALD_SIMD") or paths[-1]
if path not in paths:
    raise ValueError(f"WEALD_SIMD is {path!r}, but this processor can run only {', '.join(paths)}.")

globals().update({k: v for k, v in vars(import_module(f"weald._kernel_{path}")).items() if not k.startswith("_")})
