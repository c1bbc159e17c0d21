"""The null model for tests of clusters."""

import numpy as np

from ...base import PatternSet, Statistic
from .._stratum_models import StratumModel, StratumModelNull
from .inliers import InlierModel
from .model import UnimodalModel

# The limit on rows x columns x the smaller of the two, which is the cost of imposing a covariance.
_MAX_COST = 10**10


class UnimodalNull(StratumModelNull):
    """Rows from one cluster with the mean, covariance, skew, tails and ties of the data.

    This is the null for "are there clusters at all?". Each column, and each of the leading
    principal components, is drawn from the unimodal distribution that fits it best, so a gap or a
    second peak is removed and a long tail is not. A column in which a tenth of the rows share a
    value keeps its ties, and such a value at either end, like the zeros of a debt, is not a peak.
    The error rate is measured, not exact: see :doc:`measurements`.

    In a test of outliers, the rows beyond a gap in the tail are left out of the fit: see
    :doc:`miners`.

    Samples are floats, and can lie outside the range of the data. Whether a column has one peak
    depends on its scale, so take logarithms before the test, not in a Pipeline.

    Parameters
    ----------
    strata : array-like of one or more columns, clusterer, False or None, default=None
        Fit a separate cluster to each group of rows. With ``KMeans(k)``, this is the null for "are
        there more than k clusters?". The groups are given as for :class:`SwapNull`.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the stream that :meth:`sample` continues.

    Attributes
    ----------
    mean_ : ndarray of shape (n_columns,)
        The mean of the data and of every sample.
    strata_ : ndarray of shape (n_rows,)
        Each row's stratum, numbered from 0.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.cluster import KMeans
    >>> from skperm import SignificanceWrapper, UnimodalNull
    >>> X = np.random.default_rng(0).lognormal(size=(100, 3))
    >>> test = SignificanceWrapper(KMeans(2), UnimodalNull(), n_resamples=39)
    >>> test.set_params(random_state=0).fit(X).significant_
    array([False])
    >>> X[:50] += 8
    >>> test.fit(X).significant_
    array([ True])
    """

    depends_on_statistic = True
    _is_for_outliers = False

    def adapt_to(self, statistic: Statistic, observed: PatternSet) -> None:
        self._is_for_outliers = statistic.tags.requires_inlier_model

    def _fit_model(self, rows: np.ndarray) -> StratumModel:
        if rows.size * min(rows.shape) > _MAX_COST:
            raise ValueError(
                "UnimodalNull limits rows x columns x the smaller of the two to "
                f"{_MAX_COST:,} in each stratum; got shape {rows.shape}. Cluster the leading "
                "principal components of X, or keep fewer rows or columns."
            )
        return InlierModel(rows) if self._is_for_outliers else UnimodalModel(rows)
