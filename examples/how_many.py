"""
How many components, and how many clusters?
===========================================

Both are answered by a series of tests, each of which takes the structure found so far as known.
"""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA

from skperm import IterativeMiner, ShuffleNull, UnimodalNull

# %%
# Three factors, of which one is ten times as strong as the others.
rng = np.random.default_rng(0)
X = rng.normal(size=(200, 3)) * [5, 0.5, 0.5] @ rng.normal(size=(3, 20))
X += rng.normal(size=X.shape)
search = IterativeMiner(PCA(), ShuffleNull(), n_resamples="auto", random_state=0).fit(X)
print(search.summary()[["pattern", "statistic", "null_mean", "adjusted_pvalue", "selected"]])

# %%
# Ask for too many clusters. Each split between them gets a p-value, and ``labels_`` merges the
# clusters that do not differ.
X, _ = make_blobs(200, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
splits = IterativeMiner(KMeans(6), UnimodalNull(), n_resamples="auto", random_state=0).fit(X)
print(splits.summary(as_text=True)[["pattern", "n_rows", "adjusted_pvalue", "selected"]])
print(f"{splits.n_clusters_} clusters, of sizes {np.bincount(splits.labels_)}")
