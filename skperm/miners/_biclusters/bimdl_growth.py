"""Grow a seed into a bicluster, and compute its saving in description length, in nats."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from .bimdl_background import Background
from .bimdl_kernel import (
    MIN_AXIS_SIZE,
    compute_nats_saved,
    compute_squared_cosines,
    estimate_row_savings,
    extend_prefix,
    find_best_prefix,
)
from .kmeans_kernel import pad_rows

type Bicluster = tuple[np.ndarray, np.ndarray]
"""Sorted row indices and column indices."""

_MAX_ROUNDS = 30
# A seed with no positive saving is abandoned after this many rounds, or once it has only the
# minimum number of rows.
_TRIAL_ROUNDS = 2
# A path is assumed to converge to the result of an earlier path once its iterate has this Jaccard
# index with any iterate of that path.
_MIN_PATH_JACCARD = 0.5
_MIN_LOADING_FRACTION = 0.15
_MAX_LOADING_RATIO = 2
_BACKGROUND_CACHE_SIZE = 8


class _Iterate(NamedTuple):
    saving: float
    rows: np.ndarray
    columns: np.ndarray


class Grower:
    """A local search for biclusters in one matrix.

    `values` is from `compute_deviations`, and `noise_variances` has one entry per row.
    """

    def __init__(self, values: np.ndarray, noise_variances: np.ndarray) -> None:
        self.values = values
        self.row_major = pad_rows(values)
        # float32 halves the time of whitening, and its rounding is far below the assumed noise.
        self.column_major = column_major = np.ascontiguousarray(values.T, np.float32)
        self.noise_variances = noise_variances = noise_variances.astype(np.float32)
        self.index_costs = [_compute_log_binomials(n) for n in values.shape]
        self.history = _PathHistory(values.shape)

        @lru_cache(_BACKGROUND_CACHE_SIZE)
        def build_background(columns: bytes) -> Background:
            return Background(column_major[np.frombuffer(columns, np.intp)], noise_variances)

        self._get_background = build_background

    def grow(self, rows: np.ndarray, columns: np.ndarray) -> Bicluster | None:
        """Alternate column and row selection from a seed, and return the best bicluster.

        Stop after two rounds that do not improve the saving. Return None if no saving is positive,
        or if the path reaches an earlier path whose final saving is at least the current one.
        """
        block = self.values[np.ix_(rows, columns)]
        direction = block[:, np.argmax(np.einsum("ij,ij->j", block, block))].copy()
        path: list[_Iterate] = []
        best = _Iterate(-np.inf, rows, columns)
        n_failures = 0
        for round_index in range(_MAX_ROUNDS):
            n_iterations = 1 if round_index else 4
            columns = self._choose_columns(rows, columns, direction, n_iterations)
            rows, direction, saving = self._choose_rows(rows, columns, direction, n_iterations)
            iterate = _Iterate(saving - self.index_costs[1][len(columns)], rows, columns)
            path.append(iterate)
            if iterate.saving > 0 and self.history.is_on_better_path(iterate):
                return None
            if iterate.saving > best.saving:
                best = iterate
            else:
                n_failures += 1
            is_trial_over = round_index + 1 >= _TRIAL_ROUNDS or len(rows) == MIN_AXIS_SIZE
            if n_failures == 2 or (best.saving <= 0 and is_trial_over):
                break
        if best.saving <= 0:
            return None
        self.history.add([iterate for iterate in path if iterate.saving > 0], best.saving)
        return best.rows, best.columns

    def _choose_columns(
        self, rows: np.ndarray, columns: np.ndarray, direction: np.ndarray, n_iterations: int
    ) -> np.ndarray:
        """Return the columns that are most collinear on `rows`.

        `direction` is updated in place to the principal direction of `columns`. The total saving is
        not a usable criterion: any column in which `rows` are near 0 increases it, because rows
        with large norms then appear more collinear.
        """
        n_rows = len(rows)
        n_columns = self.values.shape[1]
        loadings, cosines = np.empty((2, self.row_major.shape[1]))
        compute_squared_cosines(
            self.row_major, rows, columns, direction, n_iterations, loadings, cosines
        )
        # Errors in the row effects give a strong bicluster small loadings in unrelated columns.
        magnitudes = np.abs(loadings)
        cosines[magnitudes < _compute_min_loading(magnitudes)] = 0
        # A column must save more than the cost of coding its loading and its index.
        n_candidates = np.count_nonzero(
            cosines > 1 - (n_rows * n_columns**2) ** (-1 / (n_rows - 1))
        )
        order = np.argsort(-cosines[:n_columns])[: max(n_candidates, MIN_AXIS_SIZE)]
        zero_discounts = np.zeros(n_columns, np.float32)
        count = find_best_prefix(order, cosines, zero_discounts, n_rows, self.index_costs[1])
        return np.sort(order[:count])

    def _choose_rows(
        self, rows: np.ndarray, columns: np.ndarray, direction: np.ndarray, n_iterations: int
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the rows with the maximum saving on `columns`, their loadings, and the saving."""
        background = self._get_background(columns.tobytes())
        n_dimensions = len(columns)
        member_vectors = background.unit_rows[:, rows]
        axis = member_vectors @ direction.astype(np.float32)
        for _ in range(n_iterations):
            axis = member_vectors @ (axis @ member_vectors)
        loadings = axis / (np.sqrt(axis @ axis) or 1) @ background.unit_rows
        fractions = (loadings**2 + background.noise_fractions).astype(float)
        # A set of more than half of the rows is the background, not a deviation from it.
        order = np.argsort(
            -estimate_row_savings(fractions, background.discounts, rows, n_dimensions)
        )
        order = order[: max(len(order) // 2, MIN_AXIS_SIZE)]
        terms = (fractions, background.discounts, n_dimensions, self.index_costs[0])
        count, saving = extend_prefix(order, find_best_prefix(order, *terms), *terms)
        selected_rows = np.sort(order[:count])
        return selected_rows, loadings[selected_rows].astype(float), saving

    def select_nonredundant(
        self, rows: np.ndarray, columns: np.ndarray, savings: np.ndarray
    ) -> np.ndarray:
        """Return a mask of the biclusters that have a positive saving without the better ones.

        Repeatedly select the best bicluster, zero its cells, and recompute the `savings` of those
        that overlap it. This removes mixtures of true biclusters and noise, which can be local
        optima that have a small Jaccard index with each true bicluster.
        """
        residuals = self.values.copy()
        is_selected = np.zeros(len(rows), bool)
        savings = savings.copy()
        while savings.max(initial=0) > 0:
            best = savings.argmax()
            is_selected[best] = True
            residuals[np.ix_(rows[best], columns[best])] = 0
            savings[best] = 0
            for other in np.flatnonzero(
                (savings > 0) & (rows @ rows[best]) & (columns @ columns[best])
            ):
                savings[other] = self.compute_saving(rows[other], columns[other], residuals)
        return is_selected

    def compute_saving(self, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> float:
        """Return the nats saved by the bicluster with masks `rows` and `columns` in `values`."""
        background = self._get_background(np.flatnonzero(columns).tobytes())
        block = values[rows]
        unit_rows, noise_fractions = background.compute_directions(
            block[:, columns].T, self.noise_variances[rows]
        )
        n_columns, n_rows = unit_rows.shape
        axis = np.linalg.svd(unit_rows, full_matrices=False)[0][:, 0]
        index_cost = (
            self.index_costs[0][n_rows]
            + self.index_costs[1][n_columns]
            - background.discounts[rows].sum()
        )
        return compute_nats_saved((axis @ unit_rows) ** 2 + noise_fractions, n_columns) - index_cost


class _PathHistory:
    """The iterates of earlier paths, each with the final saving of its path."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.rows, self.columns = (np.empty((n, 0), bool) for n in shape)
        self.sizes = np.empty(0)
        self.final_savings = np.empty(0)

    def add(self, path: list[_Iterate], saving: float) -> None:
        rows, columns = (
            np.zeros((len(masks), len(path)), bool) for masks in (self.rows, self.columns)
        )
        for index, iterate in enumerate(path):
            rows[iterate.rows, index] = columns[iterate.columns, index] = True
        self.rows = np.hstack([self.rows, rows])
        self.columns = np.hstack([self.columns, columns])
        self.sizes = np.append(self.sizes, [len(v.rows) * len(v.columns) for v in path])
        self.final_savings = np.append(self.final_savings, np.full(len(path), saving))

    def is_on_better_path(self, iterate: _Iterate) -> bool:
        """Return whether `iterate` matches an earlier path that saved at least as much.

        A match is a Jaccard index of at least `_MIN_PATH_JACCARD` with an iterate of that path.
        """
        overlaps = self.rows[iterate.rows].sum(axis=0) * self.columns[iterate.columns].sum(axis=0)
        unions = self.sizes + len(iterate.rows) * len(iterate.columns) - overlaps
        return bool(
            np.any(
                (overlaps >= _MIN_PATH_JACCARD * unions) & (self.final_savings >= iterate.saving)
            )
        )


def _compute_min_loading(magnitudes: np.ndarray) -> float:
    """Return the absolute loading below which a column is excluded.

    It is `_MIN_LOADING_FRACTION` of the third largest of `magnitudes` or, if larger, the first
    value from the third on that exceeds `_MAX_LOADING_RATIO` times the next.
    """
    descending = np.sort(magnitudes)[-MIN_AXIS_SIZE::-1]
    before_drops = descending[:-1][descending[:-1] > _MAX_LOADING_RATIO * descending[1:]]
    return max(_MIN_LOADING_FRACTION * descending[0], before_drops.max(initial=0))


def _compute_log_binomials(n: int) -> np.ndarray:
    """Return log(n choose k) for k from 0 to `n`."""
    log_factorials = gammaln(np.arange(n + 1) + 1)
    return log_factorials[n] - log_factorials - log_factorials[::-1]
