"""Statistics of a whole graph. A list of graphs counts as one graph with many components."""

from collections.abc import Callable

import numpy as np

from .._data.graphs import (
    Graphs,
    assortativity,
    clustering,
    compute_pearson_r,
    path_length,
    triangles,
)
from .._data.targets import Target, read_target, validate_target
from ..base import (
    Columns,
    PatternSet,
    PatternStability,
    Scorer,
    Scores,
    Statistic,
)
from ..nulls._graph.node_strata import align_to_nodes
from ._scorers import StatefulStatistic


class GraphMeasure(Statistic):
    releases_gil = True

    def __init__(self, measure: Callable[[Graphs], float]) -> None:
        self.name = measure.__name__
        self.measure = measure

    def is_applicable(self, patterns: PatternSet) -> bool:
        return patterns.mined is None

    def score(self, patterns: PatternSet) -> Scores:
        return Scores.from_scalar(self.measure(patterns.input.as_graphs().packed), self.name)


class Assortativity(StatefulStatistic, GraphMeasure):
    """Assortativity by degree or, if the test has a y, by that label or number of each node."""

    def make_scorer(self, observed: PatternSet) -> Scorer:
        if observed.data.y is None:
            return Scorer(GraphMeasure(self.measure), observed)
        return _LabelAssortativityScorer(self, observed)


class _LabelAssortativityScorer(Scorer):
    def __init__(self, statistic: Statistic, observed: PatternSet) -> None:
        super().__init__(statistic, observed)
        data = observed.input.as_graphs()
        y = align_to_nodes(data.y, data.container, "y")
        self.target = read_target(validate_target(y, data.packed.n_nodes, statistic.name))

    def score_patterns(self, patterns: PatternSet) -> Scores:
        score = _compute_label_assortativity(patterns.input.as_graphs().packed, self.target)
        return Scores.from_scalar(score, self.statistic.name)


def _compute_label_assortativity(graphs: Graphs, target: Target) -> float:
    """Return Newman's coefficient for classes, or the correlation along the edges for numbers."""
    sources, targets = (target.codes[ends] for ends in graphs.list_arcs())
    if not len(sources):
        return 0.0
    if target.is_continuous:
        return compute_pearson_r(target.values[sources], target.values[targets])
    counts = [np.bincount(ends, minlength=len(target.values)) for ends in (sources, targets)]
    expected = counts[0] @ counts[1] / len(sources) ** 2
    return float((np.mean(sources == targets) - expected) / (1 - expected)) if expected < 1 else 0.0


class RichClub(Statistic):
    """For each degree k, the density among the nodes of a higher degree, as long as two remain.

    In a directed graph, a node's degree counts its arcs in and out.
    """

    name = "rich_club"
    releases_gil = True

    def is_applicable(self, patterns: PatternSet) -> bool:
        return patterns.mined is None

    def score(self, patterns: PatternSet) -> Scores:
        graphs = patterns.input.as_graphs().packed
        ends = graphs.unpack_edges()
        degrees = np.bincount(np.concatenate(ends), minlength=graphs.n_nodes)
        n_nodes = graphs.n_nodes - np.cumsum(np.bincount(degrees))
        n_nodes = n_nodes[n_nodes > 1]
        lower = np.minimum(degrees[ends[0]], degrees[ends[1]])
        n_edges = len(lower) - np.cumsum(np.bincount(lower, minlength=len(n_nodes)))[: len(n_nodes)]
        densities = n_edges * (1 if graphs.directed else 2) / (n_nodes * (n_nodes - 1))
        # Every null for graphs keeps the distribution of the degrees.
        is_fixed = patterns.input.packed is graphs and patterns.result is None
        return Scores(
            densities,
            np.arange(len(n_nodes)).astype(object).view,
            {"n_nodes": n_nodes, "n_edges": n_edges}.copy,
            PatternStability.from_guarantee(is_fixed),
        )

    def make_scorer(self, observed: PatternSet) -> Scorer:
        return _RichClubScorer(self, observed)


class _RichClubScorer(Scorer):
    @staticmethod
    def derive_columns(values: np.ndarray, columns: Columns) -> Columns:
        with np.errstate(divide="ignore", invalid="ignore"):
            return {"normalized": values / columns["null_mean"]} if "null_mean" in columns else {}


STATISTICS = [
    *map(GraphMeasure, (triangles, clustering, path_length)),
    Assortativity(assortativity),
    RichClub(),
]
