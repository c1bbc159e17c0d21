"""
A null and a statistic of your own
==================================

Smooth profiles around a circle correlate by chance far more than shuffled ones do. Rotating each
profile preserves its autocorrelation and removes only the dependence between profiles. A time
series does not join up at its ends, and needs :class:`~skperm.AutocorrelationNull` instead.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from skperm import BaseNull, ShuffleNull, SignificanceWrapper


class RotationNull(BaseNull):
    def _draw(self, X, rng):
        return np.column_stack([np.roll(series, rng.integers(len(X))) for series in X.T])


def compute_agreement(mined, X):
    """Return, for each pair of columns of X, the fraction of rows in which their signs agree."""
    is_positive = dict(zip(X.columns, X.to_numpy().T > 0, strict=True))
    return {
        (a, b): np.mean(is_positive[a] == is_positive[b]) for a, b in combinations(is_positive, 2)
    }


noise = np.random.default_rng(0).normal(size=(800, 6))
noise[:, 1] = noise[:, 0] + 0.25 * noise[:, 1]
series = pd.DataFrame(gaussian_filter1d(noise, 12, axis=0, mode="wrap"), columns=list("abcdef"))

found = {}
for null in (ShuffleNull(), RotationNull()):
    test = SignificanceWrapper(None, null, compute_agreement, random_state=0).fit(series)
    found[type(null).__name__] = test.patterns_[test.significant_].tolist()
print(found)
