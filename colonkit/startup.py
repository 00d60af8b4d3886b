"""What makes a short run quick. On a small scan, importing and getting memory take as long as computing."""

import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec
from threading import Thread

_SWITCH_S = 1e-4  # numpy hands the interpreter back after every call, and would wait 5 ms to have it again
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # glibc's malloc.h


def import_ahead(*modules: str) -> None:
    """Import what will be asked for later, in the order in which it is needed."""
    gc.disable()  # it would search the libraries' objects again and again, for nothing
    try:
        for module in modules:
            import_module(module)
    finally:
        gc.enable()


@contextmanager
def importing_meanwhile(*modules: str) -> Iterator[None]:
    """`import_ahead`, while the block runs."""
    postpone_numpy_tools()
    interval_s, importer = sys.getswitchinterval(), Thread(target=import_ahead, args=modules)
    sys.setswitchinterval(_SWITCH_S)
    importer.start()
    try:
        yield
    finally:
        importer.join()
        sys.setswitchinterval(interval_s)


def postpone_numpy_tools() -> None:
    """SciPy looks up every name in NumPy, and so would import its Fortran compiler and its test tools."""
    import numpy as np

    for name in "f2py", "testing":
        if f"numpy.{name}" not in sys.modules and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            vars(np)[name] = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[spec.name])


def reuse_freed_memory() -> None:
    """glibc hands each large array back to the system, which then has to clear fresh pages for the next."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        for option, value in (_M_TRIM_THRESHOLD, 1 << 30), (_M_MMAP_MAX, 0), (_M_ARENA_MAX, 1):
            ctypes.CDLL(None).mallopt(option, value)
