"""Generate random matrices with planted biclusters, or with only row and column effects."""

import numpy as np

from .._checks import check_choice, check_count, check_pair, check_real
from .._random import Seed, as_generator


def make_margin_noise(
    shape: tuple[int, int] = (40, 12),
    kind: str = "additive",
    *,
    signal: float = 0.0,
    random_state: Seed = None,
) -> np.ndarray:
    """Make a matrix of row effects, column effects and noise, each of variance 1.

    Parameters
    ----------
    shape : (int, int), default=(40, 12)
    kind : {"additive", "row_scales", "heavy_tails"}, default="additive"
        The noise is Gaussian; Gaussian with a log-normal scale for each row (sigma 0.5); or
        Student's t with 4 degrees of freedom.
    signal : float, default=0.0
        The root mean square of a rank-one term that is added. With 0, no pattern is planted.
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    ndarray
    """
    n_rows, n_columns = shape = check_pair(shape, "shape")
    check_choice(kind, "kind", ("additive", "row_scales", "heavy_tails"))
    check_real(signal, "signal", 0, None)
    rng = as_generator(random_state)
    noise = (
        rng.standard_t(4, shape) / np.sqrt(2) if kind == "heavy_tails" else rng.normal(size=shape)
    )
    if kind == "row_scales":
        noise *= rng.lognormal(-0.25, 0.5, (n_rows, 1))
    effects = rng.normal(size=(n_rows, 1)) + rng.normal(size=n_columns)
    rank_one = np.outer(rng.normal(size=n_rows), rng.normal(size=n_columns))
    return effects + noise + signal * rank_one / np.sqrt(np.mean(rank_one**2))


def make_binary_checkerboard(
    shape: tuple[int, int] = (20, 20), *, flip: float = 0.1, random_state: Seed = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Make two blocks of ones and two of zeros, and flip a fraction of the cells.

    The defaults give the Artificial data of Hanhijärvi (2012).

    Parameters
    ----------
    shape : (int, int), default=(20, 20)
    flip : float, default=0.1
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    X : ndarray of int
    rows, columns : ndarray of bool
        The members of the four blocks, as scikit-learn's biclusterers give them.
    """
    rows, columns = (np.arange(n) < n // 2 for n in check_pair(shape, "shape"))
    X = (rows[:, None] == columns).astype(int)
    n_flips = round(check_real(flip, "flip", 0, 1) * X.size)
    X.flat[as_generator(random_state).choice(X.size, n_flips, replace=False)] ^= 1
    return X, np.array([rows, rows, ~rows, ~rows]), np.array([columns, ~columns] * 2)


def make_coherent_biclusters(
    shape: tuple[int, int] = (500, 40),
    n_biclusters: int = 3,
    size: tuple[int, int] = (40, 10),
    *,
    noise: float = 1.0,
    random_state: Seed = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Plant rank-one biclusters in standard Gaussian noise.

    A bicluster's cells are a row factor times a column factor, plus noise. Factors have random
    signs and sizes from 1.5 to 2.5. Biclusters share no rows, but may share columns.

    Parameters
    ----------
    shape : (int, int), default=(500, 40)
    n_biclusters : int, default=3
    size : (int, int), default=(40, 10)
        The rows and columns of each bicluster.
    noise : float, default=1.0
        The standard deviation of the noise inside the biclusters.
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    X : ndarray
    rows, columns : ndarray of bool
        The members of each bicluster, as scikit-learn's biclusterers give them.
    """
    shape = check_pair(shape, "shape")
    size = check_pair(size, "size")
    check_real(noise, "noise", 0, None)
    if check_count(n_biclusters, "n_biclusters", 0) * size[0] > shape[0] or size[1] > shape[1]:
        raise ValueError(f"{n_biclusters} biclusters of size {size} do not fit in shape {shape}.")
    rng = as_generator(random_state)
    X = rng.normal(size=shape)
    rows = rng.permutation(shape[0]) // size[0] == np.arange(n_biclusters)[:, None]
    columns = rng.permuted(np.tile(np.arange(shape[1]) < size[1], (n_biclusters, 1)), axis=1)
    for block in map(np.ix_, rows, columns, strict=True):
        left, right = (rng.uniform(1.5, 2.5, n) * rng.choice([-1, 1], n) for n in size)
        X[block] = np.outer(left, right) + noise * X[block]
    return X, rows, columns
