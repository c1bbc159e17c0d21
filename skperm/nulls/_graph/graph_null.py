"""The null model for graphs that keeps degrees, and other statistics on request."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from sklearn.utils import Tags

from ..._checks import check_choice, check_real
from ..._data.adapters.graph_containers import AdjacencyContainer
from ..._data.adapters.graph_input import read_graphs
from ..._estimator import check_columns, copy_columns
from ..._random import Seed
from ...base import Dataset, PatternSet, Statistic
from .._chains.chain import Chain, ChainNull
from .class_chain import ClassChain
from .edge_weights import find_used_attributes, read_weights, select_attribute
from .graph_chains import MOVES, GraphChain, SweepChain
from .node_strata import encode_node_strata
from .shuffle_chain import ShuffleChain
from .soft_graph_chain import MEASURES, SoftGraphChain
from .strength_chain import StrengthChain

PreservedStatistic = str | Callable[[Any], float]


class GraphNull(ChainNull):
    """Random simple graphs with the degrees of the data.

    X is an adjacency matrix (array, sparse or frame), a networkx or igraph graph, or a list of
    these, whose members are randomized each on its own. Nodes keep their names and attributes.
    An edge's weight and attributes move together, as `weights` specifies.

    Parameters
    ----------
    move : {"xswap", "localswap", "flip"}, default="xswap"
        "xswap" keeps each node's degree, or its in- and out-degree. "localswap" also keeps the
        connected components. "flip" keeps the distribution of degrees, and lets two nodes swap
        degrees that differ by one. Only "xswap" takes directed graphs.
    preserve : str, callable or a sequence of them, default=()
        Statistics whose mean over the samples is the data's: "clustering" (the average clustering
        coefficient), "path_length" (the mean distance between connected nodes, for up to 500
        nodes and 2,500 edges), or a function from one graph, in X's container, to a number.
        Keeping "path_length" also keeps the number of connected pairs exactly.
        "reciprocity" keeps each node's mutual, incoming and outgoing arcs exactly.
    tolerance : float, default=1.0
        About the standard deviation of each statistic, as a multiple of the mean change that
        one move makes to it. If strengths are kept, it multiplies their default widths.
        Smaller values need more steps.
    weights : {"auto", "per_edge", "strength", "shuffle"}, default="auto"
        "per_edge" moves each weight with its edge; a directed edge keeps its source, unless it
        moves as one of a mutual pair. "strength" also keeps each node's total weight, or its
        incoming and outgoing totals, within a few percent. It needs ``move="xswap"``, and takes
        only "reciprocity" in `preserve`. "shuffle" keeps the edges, and permutes the weights.
        "auto" is "strength" in a test whose scores depend on the weights, and otherwise "per_edge".
    strata : array-like, Series, mapping, str, False or None, default=None
        Groups of nodes, towards each of which every node keeps its degree: a label for each node,
        in order or by name, or the name of a node attribute. Unless this is False, a graph also
        keeps the two modes that networkx's "bipartite" or igraph's "type" declares.
    directed : bool or None, default=None
        With None, a matrix is directed unless it is symmetric, and a triangular one is an error.
    n_steps : "auto" or int, default="auto"
        The steps that each sample takes. A step proposes as many moves as there are edges.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the stream that :meth:`sample` continues.

    Attributes
    ----------
    n_steps_ : int
        The steps that each sample takes; 0 if no move is possible.
    strata_ : ndarray of shape (n_nodes,)
        Each node's group, numbered from 0.
    weights_ : str
        `weights`, with "auto" resolved.
    weight_attribute_ : hashable or None
        The edge attribute whose strengths are kept, if any. It is "weight" for a matrix.
    convergence_ : DataFrame
        The fraction of edges that have moved ("distance") against "steps". It is averaged with the
        fraction of changed endpoints, if edges have labels, and for "flip" with the total
        absolute change of the degrees divided by their sum. If strengths are kept, it is averaged
        with the fraction of the total weight that has moved.

    References
    ----------
    Hanhijärvi (2012, chapter 3).
    See :doc:`references`.

    Examples
    --------
    >>> import numpy as np
    >>> from skperm import GraphNull
    >>> path = np.eye(6, k=1, dtype=int) + np.eye(6, k=-1, dtype=int)
    >>> (sample,) = GraphNull(random_state=0).fit(path).sample()
    >>> sample.sum(axis=0)
    array([1, 2, 2, 2, 2, 1])
    """

    depends_on_statistic = True
    _used_attributes: Sequence[Hashable] = ()

    def __init__(
        self,
        move: str = "xswap",
        preserve: PreservedStatistic | Sequence[PreservedStatistic] = (),
        tolerance: float = 1.0,
        *,
        weights: str = "auto",
        strata: Any = None,
        directed: bool | None = None,
        n_steps: int | str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.move = move
        self.preserve = preserve
        self.tolerance = tolerance
        self.weights = weights
        self.strata = strata
        self.directed = directed
        self.n_steps = n_steps
        self.random_state = random_state

    def _check_columns(self, X: Any, container: Any, *, reset: bool) -> None:
        if reset and isinstance(container, AdjacencyContainer):
            check_columns(self, X, reset=True)
        elif reset:
            copy_columns(None, self)

    def pack(self, X: Any) -> Dataset:
        if not isinstance(self.directed, bool | np.bool_ | None):
            raise ValueError(f"directed must be True, False or None; got {self.directed!r}.")
        container, graphs = read_graphs(X, self.directed)
        is_inferred = self.directed is None and isinstance(
            container.get_members()[0], AdjacencyContainer
        )
        if (
            is_inferred
            and graphs.directed
            and np.ptp(np.sign(np.subtract(*graphs.unpack_edges()))) == 0
        ):
            raise ValueError(
                "X is triangular. If it lists each undirected edge once, pass X + X.T. If the "
                "graph is directed, set directed=True."
            )
        return Dataset(graphs, container)

    def adapt_to(self, statistic: Statistic, observed: PatternSet) -> None:
        if isinstance(self.weights, str) and self.weights in ("auto", "strength"):
            self._used_attributes = find_used_attributes(statistic, observed)

    def _build_chain(self) -> Chain:
        check_choice(self.weights, "weights", ("auto", "per_edge", "strength", "shuffle"))
        check_choice(self.move, "move", MOVES)
        tolerance = check_real(self.tolerance, "tolerance", 0, np.inf, "neither")
        graphs = self.data_.packed
        preserve = self._validate_preserve()
        if graphs.directed and self.move != "xswap":
            raise ValueError(
                f"move={self.move!r} needs undirected graphs, and X is directed. Use "
                "move='xswap', or pass X + X.T or X.to_undirected()."
            )
        container = self.data_.container
        move = MOVES[self.move]
        self.strata_ = strata = encode_node_strata(self.strata, container, graphs)
        soft_constraints = [statistic for statistic in preserve if statistic != "reciprocity"]
        preserves_reciprocity = len(soft_constraints) < len(preserve)
        default_weights = "strength" if self._used_attributes else "per_edge"
        self.weights_ = default_weights if self.weights == "auto" else self.weights
        self.weight_attribute_: Hashable = None
        if self.weights_ != "per_edge":
            self._check_weighted_options(soft_constraints)
            classes = ClassChain(graphs, container, strata, preserves_reciprocity)
            if self.weights_ == "shuffle":
                return ShuffleChain(classes)
            self.weight_attribute_ = select_attribute(self.data_, self._used_attributes)
            weights = read_weights(self.data_, self.weight_attribute_)
            # If all weights are equal, the degrees determine the strengths.
            is_uniform = np.all(weights == weights[:1])
            return classes if is_uniform else StrengthChain(classes, weights, tolerance)
        has_classes = preserves_reciprocity or strata.any()
        if soft_constraints and graphs.directed and has_classes:
            raise ValueError(
                f"preserve={self.preserve!r} has a function, which a directed graph does not "
                "support with 'reciprocity' or strata. Remove one of them; strata=False also "
                "ignores a declared bipartition."
            )
        if not soft_constraints and self.move == "xswap":
            return (
                ClassChain(graphs, container, strata, preserves_reciprocity)
                if has_classes
                else SweepChain(graphs, container)
            )
        if not soft_constraints:
            return GraphChain(graphs, move, container, strata)
        chain = SoftGraphChain(graphs, move, container, soft_constraints, strata)
        if chain.can_move:
            chain.calibrate(tolerance)
        return chain

    def _check_weighted_options(self, soft_constraints: list[PreservedStatistic]) -> None:
        """Raise a ValueError if `move` or `preserve` conflicts with ``weights_``."""
        if self.weights_ == "shuffle":
            # The named statistics ignore weights, so a shuffle preserves them exactly.
            soft_constraints = list(filter(callable, soft_constraints))
        if self.move == "xswap" and not soft_constraints:
            return
        option = f"preserve={self.preserve!r}" if soft_constraints else f"move={self.move!r}"
        subject = f"weights={self.weights_!r}"
        if self.weights == "auto":
            subject = f"The scores depend on the edge weights, which calls for {subject}. That"
        raise ValueError(
            f"{subject} does not support {option}. Remove that option, test the graph without its "
            "weights, or pass weights='per_edge', which does not keep strengths."
        )

    def _select_step_count(self, curve: dict[int, float], required_steps: float | None) -> int:
        # One step moves nearly every edge of a sparse graph, but the unmoved ones are at hubs.
        return max(3, super()._select_step_count(curve, required_steps))

    def _validate_preserve(self) -> list[PreservedStatistic]:
        """Return `preserve` as a list, after checking that each name is known and applies to X."""
        preserve: Any = () if self.preserve is None else self.preserve
        preserve = list(preserve) if isinstance(preserve, list | tuple | set) else [preserve]
        for name in (statistic for statistic in preserve if not callable(statistic)):
            check_choice(
                name, "Each of preserve that is not a function", (*MEASURES, "reciprocity")
            )
            if name == "reciprocity" and not self.data_.packed.directed:
                raise ValueError(
                    "preserve='reciprocity' needs a directed graph, and X is undirected. "
                    "Remove 'reciprocity' from preserve."
                )
            if name != "reciprocity" and self.data_.packed.directed:
                raise ValueError(
                    f"preserve={name!r} needs undirected graphs, and X is directed. Pass a "
                    "function that computes it, or X + X.T or X.to_undirected()."
                )
        return preserve

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags
