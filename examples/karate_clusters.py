"""
How many clusters has the karate club?
======================================

Spectral clustering splits a graph into as many parts as it is asked for. For each number of
clusters, is the normalized cut smaller than in random graphs? The answer depends on what those
graphs preserve. This is the experiment of section 3.10 of Hanhijärvi (2012).
"""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, ward

from skperm import GraphNull, SignificanceWrapper

karate = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
N_CLUSTERS = [2, 3, 4, 6, 8, 16]
CONSTRAINTS = {"degrees": (), "+ clustering": "clustering", "+ path length": "path_length"}


def cluster_spectrally(adjacency, n_clusters):
    """Return the labels from Ward's method on the leading eigenvectors (fast and deterministic)."""
    scale = adjacency.sum(axis=0) ** -0.5
    vectors = np.linalg.eigh(scale[:, None] * adjacency * scale).eigenvectors
    return fcluster(ward(scale[:, None] * vectors[:, -n_clusters:]), n_clusters, "maxclust")


def compute_pvalue(null, n_clusters):
    """Return the p-value under `null` of the normalized cut of `n_clusters` spectral clusters."""
    miner = partial(cluster_spectrally, n_clusters=n_clusters)
    test = SignificanceWrapper(miner, null, "neg_ncut", n_resamples=39, random_state=0)
    return test.fit(karate).adjusted_pvalues_[0]


# %%
# Run one test for each null and number of clusters. The p-values are not adjusted for one another,
# and with 39 resamples their resolution is 0.025.
pvalues = {
    (move, label): [compute_pvalue(GraphNull(move, preserve, n_steps=30), k) for k in N_CLUSTERS]
    for move in ("xswap", "localswap", "flip")
    for label, preserve in CONSTRAINTS.items()
}
table = pd.DataFrame(pvalues, N_CLUSTERS).T.rename_axis(index=["move", "keeps"], columns="clusters")
print(table.round(3))

# %%
# The p-values increase from near 0 to near 1 once real clusters have to be split.
# Given degrees alone, 2 to 4 clusters are significant under every move, and 6 or more are not.
# The mean p-value is higher if the null also preserves either statistic.
print(table.mean(axis="columns").groupby("keeps").mean().sort_values().round(2))
