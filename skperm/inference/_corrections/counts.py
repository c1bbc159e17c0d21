"""Put counts on one scale, where the patterns that have a count differ between data sets."""

from collections.abc import Callable, Hashable
from functools import partial
from itertools import repeat

import numpy as np
from scipy.special import kl_div

from ...base import CorrectionInput, CorrectionResult, ScoreConsumer, ScoreOutput, Scores
from .maximum import MaxCorrection
from .pattern_index import validate_pattern_ids

_CALLER = "correction='counts'"
# Further patterns get the scale of those that no reference resample has, which is valid too.
_MAX_PATTERN_COUNT = 1_000_000
# This is added to each pattern's total, so that no mean is 0.
_PRIOR_COUNT = 0.5
# The weight, in reference resamples, of the prior that a count's variance equals its mean.
_POISSON_PRIOR_WEIGHT = 10


def are_named_counts(scores: Scores) -> bool:
    """Return whether `scores` are non-negative integers, each for a distinct, named pattern."""
    values = scores.values
    is_count = np.isfinite(values) & (values >= 0) & (values == np.rint(values))
    if scores.name_patterns is None or not len(values) or not is_count.all():
        return False
    return len(set(scores.get_patterns())) == len(values)


class CountModel(ScoreConsumer):
    """The mean and dispersion of any pattern's count, from reference resamples.

    A data set that lacks a pattern is taken to have the largest count that none reports. That is 0,
    unless the miner has a minimum count.
    """

    required_output = ScoreOutput.PATTERNS

    def __init__(self, decode_patterns: Callable[[np.ndarray], np.ndarray]) -> None:
        self.decode_patterns = decode_patterns
        # Index 0 is for all other patterns.
        self.index_by_pattern: dict[Hashable, int] = {}
        self.power_sums = np.zeros((3, 1))
        self.min_count = np.inf
        self.resample_count = 0

    def make_reducer(self) -> Callable[[Scores], object]:
        return partial(_read_counts, self.decode_patterns)

    def update(self, reduced: tuple[np.ndarray, np.ndarray]) -> None:
        patterns, counts = reduced
        known = self.index_by_pattern
        for pattern in patterns[: _MAX_PATTERN_COUNT - len(known)]:
            known.setdefault(pattern, len(known) + 1)
        added_count = len(known) + 1 - self.power_sums.shape[1]
        self.power_sums = np.pad(self.power_sums, ((0, 0), (0, added_count)))
        self.power_sums[:, self._get_indices(patterns)] += counts ** np.arange(3)[:, None]
        self.power_sums[:, 0] = 0
        self.min_count = counts.min(initial=self.min_count)
        self.resample_count += 1

    def compute_moments(self, patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean count of each of `patterns`, and the ratio of its variance to that."""
        present_counts, sums, squares = self.power_sums[:, self._get_indices(patterns)]
        imputed = max(self.min_count - 1, 0) if np.isfinite(self.min_count) else 0
        absent_counts = self.resample_count - present_counts
        sums = sums + absent_counts * imputed
        squares = squares + absent_counts * imputed**2
        variances = (squares - sums**2 / self.resample_count).clip(min=0) / self.resample_count
        means = (sums + _PRIOR_COUNT) / self.resample_count
        weights = present_counts / (present_counts + _POISSON_PRIOR_WEIGHT)
        return means, weights * variances / means + 1 - weights

    def standardize(self, scores: Scores) -> np.ndarray:
        """Return the signed root of each count's Poisson deviance over its dispersion.

        Unlike a z-score, this is about as often large for a rare pattern as for a frequent one.
        """
        patterns, counts = _read_counts(self.decode_patterns, scores)
        means, dispersions = self.compute_moments(patterns)
        deviances = 2 * kl_div(counts, means).clip(min=0)
        return np.sign(counts - means) * np.sqrt(deviances / dispersions)

    def compute_extremes(self, scores: Scores) -> tuple[float, float]:
        """Return the lowest and the highest of the standardized `scores`."""
        return Scores(self.standardize(scores)).get_extremes()

    def _get_indices(self, patterns: np.ndarray) -> np.ndarray:
        indices = map(self.index_by_pattern.get, patterns, repeat(0))
        return np.fromiter(indices, np.int64, len(patterns))


class CountCorrection(MaxCorrection):
    """The single-step maximum of counts, standardized by a `model` that the test must feed first.

    The model does not depend on which patterns the data have, so the test is exact.
    """

    required_output = ScoreOutput.PATTERNS

    def __init__(self, inputs: CorrectionInput) -> None:
        super().__init__(inputs)
        _read_counts(inputs.decode_patterns, inputs.observed)
        self.model = CountModel(inputs.decode_patterns)

    def make_reducer(self) -> Callable[[Scores], object]:
        return self.model.compute_extremes

    def compute_result(self) -> CorrectionResult:
        observed = self.inputs.observed
        scores = self.model.standardize(observed)
        columns = {"expected_count": self.model.compute_moments(observed.get_patterns())[0]}
        return self.compare_scores(scores)._replace(columns=columns, standardized_scores=scores)


def _read_counts(
    decode_patterns: Callable[[np.ndarray], np.ndarray], scores: Scores
) -> tuple[np.ndarray, np.ndarray]:
    """Return the patterns of `scores` and its values. Reject negative or infinite values."""
    keys, values = validate_pattern_ids(scores, _CALLER)
    patterns = keys if scores.keys is None else decode_patterns(keys)
    if np.any(is_invalid := (values < 0) | np.isinf(values)):
        index = is_invalid.argmax()
        raise ValueError(
            f"{_CALLER} needs finite scores of 0 or more, but {patterns[index]!r} has "
            f"{values[index]}. Use correction='max'."
        )
    return patterns, values.astype(float)
