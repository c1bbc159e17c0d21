"""Named statistics. Larger is always more interesting."""

from ._registry import NAMES, evaluate

__all__ = ["NAMES", "evaluate"]
