"""The null model of a multivariate Gaussian with the sample mean and covariance."""

import numpy as np

from ._orthonormal import combine_orthonormalized
from ._stratum_models import StratumModel, StratumModelNull


class GaussianNull(StratumModelNull):
    """Rows from one multivariate Gaussian with exactly the mean and covariance of the data.

    A sample is the centered data under a uniformly random rotation of the rows. That is the
    distribution of Gaussian rows given their sample mean and covariance, so the test is exact, with
    any number of columns. Skew, heavy tails or ties are enough to reject this null: to test for
    clusters, use :class:`UnimodalNull`. Samples of an integer table are floats, and samples of a
    sparse table have no zeros.

    Parameters
    ----------
    strata : array-like of one or more columns, clusterer, False or None, default=None
        Fit a separate Gaussian to each group of rows. The groups are given as for
        :class:`SwapNull`.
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
    >>> from skperm import GaussianNull
    >>> X = np.random.default_rng(0).exponential(size=(50, 3))
    >>> (sample,) = GaussianNull().fit(X).sample()
    >>> np.allclose(np.cov(sample.T), np.cov(X.T))
    True
    """

    def _fit_model(self, rows: np.ndarray) -> StratumModel:
        return _GaussianModel(rows)


class _GaussianModel(StratumModel):
    def __init__(self, rows: np.ndarray) -> None:
        self.n_rows = len(rows)
        self.mean = rows.mean(axis=0)
        # With a column of ones first, the other rows of R describe the centered data.
        with_ones = np.column_stack([np.ones(len(rows)), rows - self.mean])
        self.scatter_factor = np.asarray(np.linalg.qr(with_ones, mode="r"))[:, 1:]
        self.scatter_factor[0] = 0

    def sample_rows(self, rng: np.random.Generator) -> np.ndarray:
        """Return random rows with exactly the mean and covariance of the stratum.

        Gaussian vectors are orthonormalized after a vector of ones, and multiplied by
        `scatter_factor`.
        """
        noise = rng.standard_normal((len(self.scatter_factor), self.n_rows))
        noise[0] = 1
        rows = combine_orthonormalized(noise, self.scatter_factor)
        rows += self.mean
        return rows
