"""A disk cache for kernels that recompiles instead of raising on a file error."""

import pickle
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache

# An index may name a class that has since moved, which gives the last two.
_FILE_ERRORS = (OSError, EOFError, pickle.UnpicklingError, ImportError, AttributeError)


class TolerantCache(FunctionCache):
    """A cache that treats a corrupt file as a miss and ignores a full or read-only disk."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except _FILE_ERRORS:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(*_FILE_ERRORS):
            super().save_overload(sig, data)
