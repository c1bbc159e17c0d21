"""The decorators and casts that every kernel shares.

Numba turns ``uint64 + int64`` into a float and checks signed indices for wrap-around, which is why
kernels cast with ``u64`` so often.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from .cache import TolerantCache
from .compilers import HelperDispatcher, KernelDispatcher

u64: Any = np.uint64
i64: Any = np.int64
i32: Any = np.int32
f32: Any = np.float32
ZERO = u64(0)
ONE = u64(1)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first call, without the GIL, and cache it on disk if possible."""
    dispatcher: Any = KernelDispatcher(function, nogil=True, forceinline=False)
    with suppress(RuntimeError):  # Raised if no cache directory is writable.
        # cache=True assigns numba's FunctionCache to the same attribute.
        dispatcher._cache = TolerantCache(function)  # noqa: SLF001
    return dispatcher


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile `function` as a helper that each kernel contains once, and calls."""
    return HelperDispatcher(function, forceinline=False, no_cpython_wrapper=True)


def inline(function: Callable[..., Any]) -> Any:
    """Compile `function` as a helper that is inlined into each kernel that calls it."""
    return HelperDispatcher(function, forceinline=True, no_cpython_wrapper=True)
