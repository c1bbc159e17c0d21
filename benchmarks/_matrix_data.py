"""Real matrices, scrambled to remove their structure and then preprocessed in common ways."""

from functools import cache, partial

import numpy as np
from _common import load_table
from sklearn.datasets import load_breast_cancer, load_digits

EXPRESSION_DATASETS = ("golub", "yeast_tavazoie", "yeast_gasch_prelic")
MAX_GENES = 300
MAX_SAMPLES = 40


@cache
def load_matrix(name):
    """Return the data set `name` with genes or features as rows, and NaN for missing values."""
    if name in EXPRESSION_DATASETS:
        table = load_table(name)
        return table.mask(table == -1 if name == "yeast_tavazoie" else table.isna()).to_numpy(float)
    return {"digits": load_digits, "breast_cancer": load_breast_cancer}[name]().data.T


def make_scrambled(name, rng):
    """Return random rows of the data set `name`, each independently permuted.

    The shape is at most (`MAX_GENES`, `MAX_SAMPLES`). Constant rows are dropped.
    """
    X = rng.permutation(load_matrix(name))[:MAX_GENES]
    X = rng.permuted(X, axis=1)[:, :MAX_SAMPLES]
    return X[np.ptp(X, axis=1) > 0]


def center_rows(X):
    return X - X.mean(axis=1, keepdims=True)


def standardize_rows(X):
    return center_rows(X) / X.std(axis=1, keepdims=True)


def sample_log_counts(log_means, rng, depth_std=0.5):
    """Return log1p of Poisson counts with mean exp(`log_means`), without constant rows.

    Each column has a log-normal sequencing depth with sigma `depth_std`.
    """
    depths = rng.normal(0, depth_std, log_means.shape[1])
    counts = np.log1p(rng.poisson(np.exp(log_means + depths)))
    return counts[np.ptp(counts, axis=1) > 0]


PREPROCESSORS = {
    "raw": lambda X, rng: X,
    "centered": lambda X, rng: center_rows(X),
    "standardized": lambda X, rng: standardize_rows(X),
    "log counts": lambda X, rng: sample_log_counts(2 + ((X - X.mean()) / X.std()).clip(-5, 5), rng),
    "transposed": lambda X, rng: X.T,
}


def make_preprocessed(name, preprocessing, rng):
    """Return the scrambled data set `name`, transformed by ``PREPROCESSORS[preprocessing]``."""
    return PREPROCESSORS[preprocessing](make_scrambled(name, rng), rng)


def make_column_effects(rng):
    """Return scrambled golub with centered rows, plus Gaussian column effects."""
    X = center_rows(make_scrambled("golub", rng))
    return X + rng.normal(0, 0.5, X.shape[1])


def make_log_poisson(depth_std, rng):
    """Return row-centered log Poisson counts; log column depths have std `depth_std`."""
    log_means = rng.normal(1, 1.5, (MAX_GENES, 1))
    return center_rows(sample_log_counts(np.tile(log_means, MAX_SAMPLES), rng, depth_std))


def make_unequal_skew(rng):
    """Return row and column effects plus log-normal noise whose skewness differs between rows."""
    noise = rng.lognormal(0, rng.uniform(0.1, 1, (MAX_GENES, 1)), (MAX_GENES, MAX_SAMPLES))
    return rng.normal(size=(MAX_GENES, 1)) + rng.normal(size=MAX_SAMPLES) + noise


NULL_GENERATORS = {
    **{
        (name, preprocessing): partial(make_preprocessed, name, preprocessing)
        for name in (*EXPRESSION_DATASETS, "digits", "breast_cancer")
        for preprocessing in PREPROCESSORS
    },
    ("golub", "centered, column effects"): make_column_effects,
    ("log Poisson", "centered"): partial(make_log_poisson, 0),
    ("log Poisson", "centered, unequal depths"): partial(make_log_poisson, 0.5),
    ("additive", "unequal skew"): make_unequal_skew,
}


def make_planted_module(name, rng):
    """Return the data set `name` with a planted module, and the module's row and column masks.

    The module has 60 genes, increased by three standard deviations of the whole matrix.
    """
    X = load_matrix(name).copy()
    rows = rng.permutation(len(X)) < 60
    columns = rng.permutation(X.shape[1]) < (5 if name == "yeast_tavazoie" else 8)
    X[np.ix_(rows, columns)] += 3 * np.nanstd(X)
    return X, rows, columns
