"""False positives and power on weighted graphs: python calibrate_weights.py [part] [trials]

The miner is Louvain with weights, and the statistic is modularity. A graph without communities is
rewired by igraph, and an edge's weight depends only on an activity of each of its two nodes.
"""

import sys
from functools import partial

import igraph
import numpy as np
from _common import print_table
from _graph_data import load_igraph
from _weighted_graphs import (
    compute_strength_error,
    load_airports,
    multiply_activities,
    rewire_graph,
)
from joblib import Parallel, delayed

from skperm import GraphNull, SignificanceWrapper


def find_communities(graph):
    """Return Louvain's communities, for which a directed graph's mutual arcs are merged."""
    undirected = graph.as_undirected(combine_edges="sum") if graph.is_directed() else graph
    membership = undirected.community_multilevel("weight").membership
    return igraph.VertexClustering(graph, membership, modularity_params={"weights": "weight"})


def compute_airport_activities():
    """Return the root of each airport's mean number of passengers on a route."""
    airports = load_airports()
    return np.sqrt(np.divide(airports.strength(weights="weight"), np.maximum(airports.degree(), 1)))


def draw_lognormal_weights(graph, rng, activity_std=1.0, noise_std=0.5):
    products = multiply_activities(graph, rng.lognormal(0, activity_std, graph.vcount()))
    return products * rng.lognormal(0, noise_std, graph.ecount())


def draw_count_weights(graph, rng):
    return 1 + rng.poisson(3 * draw_lognormal_weights(graph, rng, noise_std=0))


def draw_traffic_weights(graph, rng):
    """Return noisy products of airports' activities, which other graphs draw at random."""
    activities = compute_airport_activities()
    if graph.vcount() != len(activities):
        activities = rng.choice(activities[activities > 0], graph.vcount())
    return multiply_activities(graph, activities) * rng.lognormal(0, 1, graph.ecount())


def make_weighted_graph(graph, draw_weights, seed, is_rewired=True):
    weighted = rewire_graph(graph, seed) if is_rewired else graph.copy()
    weighted.es["weight"] = draw_weights(weighted, np.random.default_rng(seed)).tolist()
    return weighted


def estimate_rejection_rates(make_graph, n_trials, weights="auto"):
    """Return a table row with the fractions of graphs that are significant in each tail."""

    def run_trial(seed):
        null = GraphNull(weights=weights)
        test = SignificanceWrapper(find_communities, null, n_resamples=19, random_state=seed)
        differences = test.fit(make_graph(seed)).statistics_ - test.null_distribution_
        return np.all(differences > 0), np.all(differences < 0), np.mean(differences > 0)

    means = np.mean(Parallel(-1)(map(delayed(run_trial), range(n_trials))), axis=0)
    return {"graphs": n_trials} | dict(zip(("high", "low", "mean rank"), means, strict=True))


def measure_error_rates(n_trials=400):
    football = load_igraph("football")
    directed_football = football.as_directed("acyclic")
    cases = {
        "activities and noise": (football, draw_lognormal_weights),
        "activities alone": (football, partial(draw_lognormal_weights, noise_std=0)),
        "noise alone": (football, partial(draw_lognormal_weights, activity_std=0, noise_std=1)),
        "Poisson counts": (football, draw_count_weights),
        "airports' activities": (football, draw_traffic_weights),
        "directed": (directed_football, draw_lognormal_weights),
    }
    rows = [
        {"weights": name} | estimate_rejection_rates(partial(make_weighted_graph, *case), n_trials)
        for name, case in cases.items()
    ]
    print_table("Rewired football with significant communities", rows)


def measure_hub_error_rates(n_trials=400):
    make_graph = partial(make_weighted_graph, load_airports(), draw_traffic_weights)
    rows = [
        {"weights": weights} | estimate_rejection_rates(make_graph, n_trials, weights)
        for weights in ("auto", "per_edge")
    ]
    print_table("Rewired airports with significant communities", rows)


def measure_power(n_trials=100):
    football = load_igraph("football")
    make_graph = partial(make_weighted_graph, football, draw_lognormal_weights, is_rewired=False)
    rows = [
        {"weights": weights} | estimate_rejection_rates(make_graph, n_trials, weights)
        for weights in ("auto", "per_edge")
    ]
    print_table("Football itself, with activities and noise as weights", rows)


def measure_airports(n_resamples=99):
    rows = []
    for directed, null in (
        (False, GraphNull()),
        (False, GraphNull(weights="per_edge")),
        (True, GraphNull()),
        (True, GraphNull(preserve="reciprocity")),
    ):
        airports = load_airports(directed)
        test = SignificanceWrapper(find_communities, null, n_resamples=n_resamples, random_state=0)
        scores = test.fit(airports).null_distribution_
        rows.append(
            {
                "null": repr(null),
                "directed": directed,
                "steps": test.null_.n_steps_,
                "modularity": test.statistics_.item(),
                "null mean": scores.mean(),
                "z": (test.statistics_.item() - scores.mean()) / scores.std(ddof=1),
                "p": test.adjusted_pvalues_.item(),
                "strength error": compute_strength_error(airports, test.null_.sample()[0]),
            }
        )
    print_table("The communities of the US airports", rows)


if __name__ == "__main__":
    parts = {
        "airports": measure_airports,
        "power": measure_power,
        "error_rates": measure_error_rates,
        "hub_error_rates": measure_hub_error_rates,
    }
    for name in sys.argv[1:2] or parts:
        parts[name](*map(int, sys.argv[2:]))
