"""Frequent subgraphs and their statistics."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._data.adapters.graph_containers import ListContainer
from .._data.binary import compute_indptr
from .._data.graphs import Graphs
from ..base import Columns, Dataset, PatternSet, ScoreOutput, Scorer, Scores, Statistic
from ..miners._graphs.gbolt import SubgraphSearch
from ..miners._graphs.subgraph_miner import SubgraphMiner
from ..miners._graphs.subgraph_table import SubgraphTable
from ._deviance import compute_surprises
from ._subgraph_model import compute_expected_subgraph_supports


class Subgraphs(PatternSet):
    reads_edge_labels = True
    pattern_attributes = ("patterns_", "supports_")

    @classmethod
    def get_statistics(cls) -> Sequence[Statistic]:
        return [SubgraphSurprise(), SubgraphSupport()]

    @classmethod
    def is_supported_result(cls, mined: object) -> bool:
        return isinstance(mined, SubgraphMiner)

    def get_patterns(self) -> np.ndarray:
        return self.mined.patterns_

    @cached_property
    def rows(self) -> list[int]:
        """Each pattern's row in the miner's table. A subclass may have sorted or filtered them."""
        row_by_pattern = {pattern: row for row, pattern in enumerate(self.mined.found_.patterns)}
        return [row_by_pattern[pattern] for pattern in self.mined.patterns_]

    def find_occurrences(self) -> sparse.csc_array:
        graphs, table, _ = self.mined.found_
        rows = table.graph_indices
        cells = np.ones(len(rows)), rows, compute_indptr(table.supports)
        return sparse.csc_array(cells, (graphs.n_graphs, len(table.supports)))[:, self.rows]

    def get_summary_columns(self) -> Columns:
        graphs, table, _ = self.mined.found_
        expected = compute_expected_subgraph_supports(graphs, self.mined.search_, table)
        return {"support": table.supports[self.rows], "expected_support": expected[self.rows]}


class SubgraphSupport(Statistic):
    name = "support"

    def score(self, patterns: Any) -> Scores:
        graphs, table, _ = patterns.mined.found_
        scores = self.score_table(graphs, patterns.mined.search_, table)
        return Scores(scores[patterns.rows], patterns.get_patterns, patterns.get_summary_columns)

    def score_table(
        self, graphs: Graphs, search: SubgraphSearch, table: SubgraphTable
    ) -> np.ndarray:
        """Return the score of each subgraph in `table`, which `search` found in `graphs`."""
        return table.supports.astype(float)

    def make_scorer(self, observed: PatternSet) -> Scorer:
        # The miner saw X restored from this container, which numbers nodes and edges alike.
        is_packed = isinstance(observed.data.container, ListContainer)
        is_fast = is_packed and observed.context.miner.is_exact(SubgraphMiner)
        return _SubgraphScorer(self, observed) if is_fast else Scorer(self, observed)


class SubgraphSurprise(SubgraphSupport):
    name = "surprise"

    def score_table(
        self, graphs: Graphs, search: SubgraphSearch, table: SubgraphTable
    ) -> np.ndarray:
        supports = table.supports.astype(float)
        expected = compute_expected_subgraph_supports(graphs, search, table)
        return compute_surprises(supports, expected, np.full_like(supports, graphs.n_graphs))


class _SubgraphScorer(Scorer):
    statistic: SubgraphSupport

    def __init__(self, statistic: SubgraphSupport, observed: PatternSet) -> None:
        super().__init__(statistic, observed)
        self.search = observed.mined.search_
        self.releases_gil = True

    def score_dataset(self, data: Dataset, output: ScoreOutput) -> Scores:
        if output is ScoreOutput.PATTERNS:
            return super().score_dataset(data, output)
        table = self.search.run(data.packed)
        return Scores(self.statistic.score_table(data.packed, self.search, table))
