"""Identify patterns across data sets."""

from array import array
from collections import Counter
from collections.abc import Callable, Hashable
from itertools import islice, repeat

import numpy as np
from scipy import sparse

from ...base import Scores
from .groups import EXCLUDED, Grouping, get_group_label

_MAX_SPARE_PATTERNS = 100_000


def get_keyed_values(scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys of `scores`, or else its patterns, and its values."""
    return scores.get_patterns() if scores.keys is None else scores.keys, scores.values


def validate_pattern_ids(
    scores: Scores, caller: str = "A per-pattern correction"
) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys or patterns of `scores`, and its values. Reject unnamed or repeated ones."""
    patterns, values = get_keyed_values(scores)
    if scores.keys is not None:
        return patterns, values
    if scores.name_patterns is None and len(patterns):
        raise ValueError(
            f"{caller} needs pattern identities, to recognize a pattern in other data, but these "
            "patterns are only numbered in the order found. Let the statistic return a mapping "
            "from pattern to score, or use SignificanceWrapper with correction='max'."
        )
    if len(set(patterns)) < len(patterns):
        ((pattern, count),) = Counter(patterns).most_common(1)
        raise ValueError(f"{caller} needs one score a pattern, but {pattern!r} has {count}.")
    return patterns, values


class PatternIndex:
    """Assigns integer ids to patterns and groups in order of appearance. Keys are decoded once."""

    def __init__(
        self, decode_patterns: Callable[[np.ndarray], np.ndarray], grouping: Grouping | None
    ) -> None:
        self._decode_patterns = decode_patterns
        self._grouping = grouping
        self._id_by_key: dict[Hashable, int] = {}
        self._id_by_pattern: dict[Hashable, int] = {}
        self._id_by_label: dict[Hashable, int] = {EXCLUDED: -1}
        self._groups = array("i")

    def assign_ids(self, keys: np.ndarray) -> np.ndarray:
        """Return the ids of `keys`, which are a scorer's keys or an object array of patterns."""
        if keys.dtype == object:
            return np.fromiter(map(self._assign_id, keys), np.int32, len(keys))
        ids = np.fromiter(map(self._id_by_key.get, keys.tolist(), repeat(-1)), np.int32, len(keys))
        if (is_new := ids < 0).any():
            ids[is_new] = self.assign_ids(self._decode_patterns(keys[is_new]))
            self._id_by_key.update(zip(keys[is_new].tolist(), ids[is_new].tolist(), strict=True))
        return ids

    def get_groups(self, pattern_ids: np.ndarray) -> np.ndarray:
        """Return the group id of each of `pattern_ids`, or -1 for an excluded pattern."""
        return np.frombuffer(self._groups, np.intc)[pattern_ids]

    def trim(self, retained_count: int) -> None:
        """Drop all but the first `retained_count` patterns, if the index has grown large."""
        if len(self._id_by_pattern) > 2 * retained_count + _MAX_SPARE_PATTERNS:
            self._id_by_pattern = dict(islice(self._id_by_pattern.items(), retained_count))
            self._id_by_key.clear()
            del self._groups[retained_count:]

    def _assign_id(self, pattern: Hashable) -> int:
        pattern_id = self._id_by_pattern.setdefault(pattern, len(self._id_by_pattern))
        if self._grouping is not None and pattern_id == len(self._groups):
            label = get_group_label(pattern, self._grouping)
            self._groups.append(self._id_by_label.setdefault(label, len(self._id_by_label) - 1))
        return pattern_id


class TableBuilder:
    """Builds a CSR array of scores row by row, at 12 bytes a score."""

    def __init__(self) -> None:
        self._indptr = array("q", [0])
        self._indices = array("i")
        self._scores = array("d")

    def append(self, indices: np.ndarray, scores: np.ndarray) -> None:
        self._indices.frombytes(indices.astype(np.intc, copy=False).tobytes())
        self._scores.frombytes(scores.astype(float, copy=False).tobytes())
        self._indptr.append(len(self._scores))

    def build(self) -> sparse.csr_array:
        indices = np.frombuffer(self._indices, np.intc)
        # SciPy would widen the indices to the dtype of indptr.
        indptr = np.array(self._indptr, np.intc if self._indptr[-1] < 2**31 else np.int64)
        shape = (len(indptr) - 1, int(indices.max(initial=0)) + 1)
        return sparse.csr_array((np.frombuffer(self._scores), indices, indptr), shape=shape)
