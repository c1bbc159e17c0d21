"""
Clusters, components and biclusters
===================================

Any estimator can be the miner. Choose a null that preserves the properties that are not under test.
"""

import numpy as np
from sklearn.cluster import KMeans, SpectralCoclustering
from sklearn.datasets import load_wine, make_biclusters, make_blobs
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skperm import ShuffleNull, SignificanceWrapper, UnimodalNull


def find_significant(miner, null, X):
    """Print the summary of a test of `miner` on X, and return the significant patterns."""
    test = SignificanceWrapper(miner, null, n_resamples=99, random_state=0).fit(X)
    print(test.summary(), end="\n\n")
    return test.patterns_[test.significant_].tolist()


# %%
# Are there clusters at all? Three blobs have them. One skewed, elongated cloud does not,
# although k-means splits it just as readily.
blobs, _ = make_blobs(200, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
cloud = np.random.default_rng(0).exponential(size=(200, 2)) @ [[3, 3], [0, 1]]
in_blobs = find_significant(KMeans(3), UnimodalNull(), blobs)
in_cloud = find_significant(KMeans(3), UnimodalNull(), cloud)

# %%
# How many principal components explain more variance than they would with independent columns?
wine = load_wine().data
components = find_significant(make_pipeline(StandardScaler(), PCA(6)), ShuffleNull(), wine)

# %%
# Which biclusters stand out more than in a shuffled table?
blocks, _, _ = make_biclusters((60, 30), 3, noise=5, minval=20, maxval=40, random_state=0)
biclusters = find_significant(SpectralCoclustering(3, n_init=2), ShuffleNull("all"), np.abs(blocks))
