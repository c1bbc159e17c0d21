"""Plots of tests and nulls.

As in scikit-learn's displays, each function takes ``ax`` and returns an object that holds the
artists, with ``ax_`` and ``figure_``. Names from the data are drawn as plain text.
"""

from ._effects import effects, pairs
from ._heatmaps import biclusters, data_and_sample
from ._motifs import motifs
from ._results import compare_nulls, convergence, iterations, null_distribution

__all__ = [
    "biclusters",
    "compare_nulls",
    "convergence",
    "data_and_sample",
    "effects",
    "iterations",
    "motifs",
    "null_distribution",
    "pairs",
]
