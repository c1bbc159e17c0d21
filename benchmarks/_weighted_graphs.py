"""The weighted graphs of the benchmarks, as igraph Graphs."""

import random
from functools import cache

import igraph
import numpy as np
import pandas as pd
from _common import DATA_DIRECTORY


@cache
def load_airports(directed=False):
    """Return the US airports, with the passengers between each two as the edge's weight."""
    flights = pd.read_csv(DATA_DIRECTORY / "us_airports.csv.gz")
    graph = igraph.Graph(flights[["source", "target"]].to_numpy().tolist(), directed=directed)
    graph.es["weight"] = flights["passengers"].tolist()
    return graph.simplify(combine_edges="sum")


def rewire_graph(graph, seed):
    """Return a graph with the degrees of `graph` and no attributes, drawn by igraph."""
    random.seed(seed)  # igraph uses Python's generator.
    rewired = igraph.Graph(graph.vcount(), graph.get_edgelist(), directed=graph.is_directed())
    rewired.rewire(10 * graph.ecount())
    return rewired


def multiply_activities(graph, activities):
    """Return for each edge of `graph` the product of the `activities` of its two nodes."""
    return activities[np.array(graph.get_edgelist())].prod(axis=1)


def compute_strength_error(graph, sample):
    """Return the median relative error of the nonzero in- and out-strengths of `sample`."""
    expected, actual = (
        np.array([each.strength(mode=mode, weights="weight") for mode in ("in", "out")])
        for each in (graph, sample)
    )
    return np.median(np.abs(actual[expected > 0] / expected[expected > 0] - 1))
