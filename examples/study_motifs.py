"""
Study: which motifs does a network favor?
==========================================

A motif is a small subgraph that occurs more often than in random networks with the same degrees.
This study counts all connected subgraphs of four nodes.

It replaces a loop over igraph's ``rewire`` and ``motifs_randesu``, and adds p-values adjusted for
the number of motifs. X can be a networkx or igraph graph, or an adjacency matrix, directed or not.
"""

import networkx as nx

from skperm import GraphNull, MotifMiner, SignificanceWrapper, plot

# %%
# This network links the characters of Les Misérables who appear together. It needs networkx:
# ``pip install networkx``. For a table of edges, use :func:`skperm.datasets.to_graph`.
network = nx.les_miserables_graph()

test = SignificanceWrapper(MotifMiner(4), GraphNull(), alternative="two-sided", random_state=0)
table = test.fit(network).summary().set_index("pattern")
print(table[["count", "null_mean", "null_std", "z", "adjusted_pvalue"]])
plot.motifs(test)

# %%
# For the paper:
clique = table.loc["clique"]
sentence = (
    f"The network has {clique['count']} cliques of four nodes, against {clique.null_mean:.0f} ± "
    f"{clique.null_std:.0f} in 999 random networks with the same degrees (z = {clique.z:.1f}; "
    f"two-sided p = {clique.adjusted_pvalue:.3f}, adjusted for six motifs)."
)
print(sentence)
