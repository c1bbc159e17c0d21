"""The regression of a target on each subgroup's indicator, adjusted for stratum means."""

from collections.abc import Iterator

import numpy as np

from .column_models import Design, convert_correlations, invert_norms
from .stratified import add_moments
from .subgroup_sums import SubgroupOccurrences


class SubgroupRegression:
    """Student's t, the pooled F or Pearson's r of each subgroup, as `Regression` defines them."""

    def __init__(self, occurrences: SubgroupOccurrences, design: Design) -> None:
        self.occurrences = occurrences
        self.design = design
        self.squares = _compute_indicator_squares(occurrences, design)
        self.scales = invert_norms(self.squares, 1e-9)

    def compute_scores(self, codes: np.ndarray) -> np.ndarray:
        """Return a row of signed scores for each row of permuted target `codes`."""
        correlations = np.empty((len(codes), len(self.scales)))
        for indices, chunk in self._iter_correlations(codes):
            correlations[:, indices] = chunk.T
        return self._convert_to_scores(correlations)

    def find_extremes(self, codes: np.ndarray) -> np.ndarray:
        """Return the lowest and the highest of `compute_scores` for each row of `codes`."""
        lowest = np.full(len(codes), np.inf)
        highest = np.full(len(codes), -np.inf)
        for _, chunk in self._iter_correlations(codes):
            lowest = np.minimum(lowest, chunk.min(axis=0))
            highest = np.maximum(highest, chunk.max(axis=0))
        return self._convert_to_scores(np.column_stack([lowest, highest]))

    def _iter_correlations(self, codes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield subgroup indices, and their multiple correlations with each row of `codes`."""
        effect_count = self.design.effect_count
        vectors = self.design.compute_basis(codes).T.reshape(codes.shape[1], -1)
        for indices, sums in self.occurrences.iter_sums(vectors):
            if effect_count > 1:
                effects = sums.reshape(len(indices), effect_count, len(codes))
                sums = np.sqrt(np.einsum("iek,iek->ik", effects, effects))
            sums *= self.scales[indices, None]
            yield indices, sums

    def _convert_to_scores(self, correlations: np.ndarray) -> np.ndarray:
        products = np.zeros((len(correlations), self.design.effect_count, correlations.shape[1]))
        products[:, 0] = correlations
        convert_correlations(products, self.design.residual_count)
        return products[:, 0]


def _compute_indicator_squares(occurrences: SubgroupOccurrences, design: Design) -> np.ndarray:
    """Return the sum of squares of each subgroup's indicator about its means in the strata."""
    supports = occurrences.supports
    if len(design.sizes) == 1:
        return supports * (1 - supports / occurrences.n_rows)
    # With rate * (1 - rate) = (size - 1) / (4 * size), a count's variance is a quarter of that sum.
    rates = (1 - design.sizes**-0.5) / 2
    moments = np.zeros((len(supports), 2))
    for chunk in occurrences.row_lists:
        add_moments(*chunk, design.strata, design.sizes, rates, moments)
    return 4 * moments[:, 1]
