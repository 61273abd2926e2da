"""Fast tree ensembles, and an honest comparison of them on your table."""

import lazy_loader

__version__ = "0.1.0"

# The stub beside this file lists the public names. Each is imported on first use, so `weald --help` answers at once.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)

# `help(weald)` and `import *` fetch every listed name, and must work without the extra.
__all__.remove("dask")
__dir__ = __all__.copy
