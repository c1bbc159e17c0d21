"""The optional packages for graphs."""

from importlib import import_module
from typing import Any

_EXTRA_BY_MODULE = {"networkx": "graphs", "fast_gspan": "subgraphs"}


def import_optional(module: str, caller_name: str) -> Any:
    """Import and return `module`, or raise an ImportError that names the extra to install."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{caller_name} needs {module.replace('_', '-')}. In a clone of skperm, run: "
            f'pip install ".[{_EXTRA_BY_MODULE[module]}]"'
        ) from error
