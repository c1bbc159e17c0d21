"""Coherent biclusters by minimum description length."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

import numpy as np

from ..._checks import check_choice, check_count, check_real
from ..._random import Seed, as_generator, clone_with_seed, draw_seed
from .biclusterer import Biclusterer
from .bimdl_background import compute_deviations, estimate_row_noise_variances
from .bimdl_growth import Bicluster, Grower
from .bimdl_kernel import MIN_AXIS_SIZE
from .bimdl_seeds import iter_given_seeds, iter_random_seeds, iter_triplet_seeds


class BiMDL(Biclusterer):
    """Find biclusters whose rows are multiples of one vector, anywhere in a matrix.

    Each seed grows by alternately choosing columns and rows to shorten the description of the
    data, relative to a background distribution of row directions. The levels of rows and
    columns are removed first, so log expression needs no preparation, and NaN counts as no
    deviation from them. A bicluster has at most half of the rows.

    Parameters
    ----------
    seeds : {"triplets", "random"}, biclusterer or (rows, columns), default="triplets"
        "triplets" takes three columns and the rows that pass `threshold` in all three.
        "random" takes three rows and three columns. A biclusterer is cloned and fitted to each
        data set. A pair of boolean arrays is used as it is; in a significance test these must
        not come from the data, or the p-values are too small.
    threshold : "auto" or float, default="auto"
        The absolute deviation from its row and column levels above which a cell is high. "auto"
        makes a tenth of the cells high.
    min_rows : int, default=3
        The minimum number of rows in a triplet's seed.
    max_seeds : int or None, default=50
        The maximum number of triplets or random seeds to grow. Triplets are ordered in rounds that
        use each column once, and a seed inside an earlier bicluster is skipped. None grows all.
    max_overlap : float, default=0.2
        The largest Jaccard index between the cells of two biclusters. Unless it is 1, a
        bicluster that saves nothing without the cells of better ones is dropped too.
    random_state : int, Generator, RandomState or None, default=None

    Attributes
    ----------
    rows_ : ndarray of bool, shape (n_biclusters, n_rows)
    columns_ : ndarray of bool, shape (n_biclusters, n_columns)
    row_names_, column_names_ : list of Index
        Each bicluster's rows and columns: by name for a frame, and otherwise by position.
    nats_saved_ : ndarray of shape (n_biclusters,)
        By how much each bicluster shortens the description; positive and descending.

    References
    ----------
    Hanhijärvi (2012, section 5.3); see :doc:`references`. :doc:`methods`
    derives the description length.

    Examples
    --------
    >>> from skperm import BiMDL
    >>> from skperm.datasets import make_coherent_biclusters
    >>> X, rows, columns = make_coherent_biclusters(noise=0.3, random_state=0)
    >>> BiMDL().fit(X).get_shape(0)
    (40, 10)
    """

    def __init__(
        self,
        seeds: Any = "triplets",
        *,
        threshold: float | str = "auto",
        min_rows: int = 3,
        max_seeds: int | None = 50,
        max_overlap: float = 0.2,
        random_state: Seed = None,
    ) -> None:
        self.seeds = seeds
        self.threshold = threshold
        self.min_rows = min_rows
        self.max_seeds = max_seeds
        self.max_overlap = max_overlap
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find biclusters of at least 3 rows and 3 columns. `y` is ignored."""
        self._check_parameters()
        data = self._read_values(X)
        values, scale = compute_deviations(data)
        grower = Grower(values, estimate_row_noise_variances(data, scale))
        biclusters = []
        if min(values.shape) >= MIN_AXIS_SIZE:
            biclusters = self._grow_seeds(
                self._generate_seeds(data, np.abs(values) * scale), grower
            )
        savings = np.array(
            [grower.compute_saving(rows, columns, values) for rows, columns in biclusters]
        )
        order = np.argsort(-savings, kind="stable")[: np.count_nonzero(savings > 0)]
        rows, columns = (
            np.array([biclusters[index][axis] for index in order], bool).reshape(-1, size)
            for axis, size in enumerate(values.shape)
        )
        is_selected = _prune_overlapping(rows, columns, self.max_overlap)
        if self.max_overlap < 1:
            is_selected[is_selected] = grower.select_nonredundant(
                rows[is_selected], columns[is_selected], savings[order][is_selected]
            )
        self.rows_ = rows[is_selected]
        self.columns_ = columns[is_selected]
        self.nats_saved_ = savings[order][is_selected]
        return self

    def _check_parameters(self) -> None:
        if isinstance(self.seeds, str):
            check_choice(self.seeds, "seeds", ("triplets", "random"))
        if isinstance(self.threshold, str):
            check_choice(self.threshold, "threshold", ("auto",))
        else:
            check_real(self.threshold, "threshold", 0, None)
        check_count(self.min_rows, "min_rows", 2)
        check_real(self.max_overlap, "max_overlap", 0, 1)
        if self.max_seeds is not None or (isinstance(self.seeds, str) and self.seeds == "random"):
            check_count(self.max_seeds, "max_seeds")

    def _grow_seeds(
        self, seeds: Iterator[Bicluster], grower: Grower
    ) -> list[tuple[np.ndarray, ...]]:
        """Grow `seeds`, and return the (row mask, column mask) of each resulting bicluster.

        For built-in seeds, grow at most `max_seeds` and skip those inside an earlier bicluster,
        unless `max_seeds` is None.
        """
        limit = self.max_seeds if isinstance(self.seeds, str) else None
        biclusters: list[tuple[np.ndarray, ...]] = []
        new_seeds = (
            seed
            for seed in seeds
            if not (
                limit and any(_contains_seed(rows, columns, *seed) for rows, columns in biclusters)
            )
        )
        for seed in islice(new_seeds, limit):
            if grown := grower.grow(*seed):
                axes = zip(grown, grower.values.shape, strict=True)
                biclusters.append(
                    tuple(np.bincount(indices, minlength=n) > 0 for indices, n in axes)
                )
        return biclusters

    def _generate_seeds(self, data: np.ndarray, magnitudes: np.ndarray) -> Iterator[Bicluster]:
        """Return an iterator of seeds. `magnitudes` are the absolute deviations of `data`."""
        rng = as_generator(self.random_state)
        seeds = self.seeds
        if hasattr(seeds, "fit"):
            seeds = clone_with_seed(seeds, draw_seed(rng)).fit(data).biclusters_
        if not isinstance(seeds, str):
            return iter_given_seeds(seeds, data.shape)
        if seeds == "random":
            return iter_random_seeds(data.shape, self.max_seeds or 0, rng)
        if not isinstance(self.threshold, str):
            return iter_triplet_seeds(magnitudes > self.threshold, self.min_rows, self.max_seeds)
        # Use >= so that tied maxima, as in 0/1 data, count as high.
        threshold = np.quantile(magnitudes, 0.9, method="higher")
        return iter_triplet_seeds(
            (magnitudes >= threshold) & (magnitudes > 0), self.min_rows, self.max_seeds
        )


def _contains_seed(
    row_mask: np.ndarray, column_mask: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> bool:
    """Return whether the bicluster with these masks contains the seed (`rows`, `columns`).

    It must have all of `columns`, and a fraction of `rows` above ``(1 + row_mask.mean()) / 2``.
    """
    return column_mask[columns].all() and 2 * row_mask[rows].mean() > 1 + row_mask.mean()


def _prune_overlapping(rows: np.ndarray, columns: np.ndarray, max_overlap: float) -> np.ndarray:
    """Return a mask of biclusters in which no pair has a Jaccard index above `max_overlap`.

    Pairs are processed by descending Jaccard index. If both are still selected, the later bicluster
    is dropped.
    """
    intersections = (rows @ rows.T.astype(float)) * (columns @ columns.T.astype(float))
    sizes = np.diag(intersections)
    jaccard = np.triu(intersections / (sizes[:, None] + sizes - intersections), 1)
    pairs = np.argwhere(jaccard > max_overlap)
    is_selected = np.ones(len(rows), bool)
    for earlier, later in pairs[np.argsort(-jaccard[jaccard > max_overlap], kind="stable")]:
        is_selected[later] &= ~is_selected[earlier]
    return is_selected
