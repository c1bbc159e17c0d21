"""Find the type of a miner's patterns, and the statistic that a test's parameter selects."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from .._estimator import is_predictor
from .._pipelines import get_last_step
from ..base import Dataset, FitContext, PatternSet, Statistic
from ..miners._runner import MinerRunner
from . import _biclusters, _communities, _correlation, _ecology, _estimators, _graphs
from ._baskets.itemsets import Itemsets
from ._baskets.pairs import Pairs
from ._baskets.rules import Rules
from ._components.cross import is_symmetric_decomposition
from ._components.patterns import Components
from ._custom import CustomStatistic
from ._edges import PartialCorrelation
from ._motifs import Motifs, mine_packed_motifs
from ._outliers import OutlierScore
from ._subgraphs import Subgraphs
from ._suggestions import describe_mismatch
from ._targets.association import ASSOCIATION_NAMES, Association
from ._targets.cv_score import CVScore
from ._targets.fisher import Fisher, mine_testable_itemsets
from ._targets.importance import HeldOutImportance, ModelImportance
from ._targets.subgroups import Subgroups

# A result that names no type of its own is read as the first of these that supports it.
_PATTERN_TYPES: list[type[PatternSet]] = [
    Itemsets,
    Rules,
    Pairs,
    Subgraphs,
    Subgroups,
    Motifs,
    _biclusters.Biclusters,
    Components,
]
# The statistics that belong to no pattern type and take no option of the test.
_STATISTICS: list[Statistic] = [
    Fisher(),
    *map(Association, ASSOCIATION_NAMES),
    ModelImportance(),
    OutlierScore(),
    PartialCorrelation(),
    *_communities.STATISTICS,
    *_estimators.STATISTICS,
    *_correlation.STATISTICS,
    *_ecology.STATISTICS,
    *_graphs.STATISTICS,
]


def _list_statistics(
    pattern_types: Iterable[type[PatternSet]], cv: object = None, scoring: object = None
) -> list[Statistic]:
    """Return the statistics of `pattern_types`, followed by those that belong to no type."""
    owned = [statistic for cls in pattern_types for statistic in cls.get_statistics()]
    return [*owned, CVScore(cv, scoring), HeldOutImportance(cv), *_STATISTICS]


NAMES = tuple(dict.fromkeys(statistic.name for statistic in _list_statistics(_PATTERN_TYPES)))


def _get_pattern_type(mined: object) -> type[PatternSet]:
    builtin = (cls for cls in _PATTERN_TYPES if cls.is_supported_result(mined))
    return getattr(mined, "__skperm_pattern_set__", None) or next(builtin, PatternSet)


def check_statistic(statistic: object, miner: object) -> None:
    """Raise an error if `statistic` cannot be a statistic for the unfitted `miner`."""
    if isinstance(statistic, type) and issubclass(statistic, Statistic):
        raise TypeError(f"statistic is a class. Pass an instance: {statistic.__name__}().")
    own_type = getattr(get_last_step(miner), "__skperm_pattern_set__", PatternSet)
    names = (*NAMES, *(each.name for each in own_type.get_statistics()))
    is_name = isinstance(statistic, str) and statistic in ("auto", *names)
    if not (is_name or callable(statistic) or isinstance(statistic, Statistic)):
        raise ValueError(
            f"statistic must be 'auto', one of {_format_names(names)}, a function "
            f"statistic(mined, X), or a Statistic; got {statistic!r}."
        )


def supports_nan(statistic: object) -> bool:
    """Return whether the test's parameter `statistic` may take missing values without a miner."""
    if isinstance(statistic, Statistic):
        return statistic.tags.allows_nan
    names = [each.name for each in _STATISTICS if each.tags.allows_nan]
    return callable(statistic) or statistic in ("auto", *names)


def may_transform(miner: object, statistic: object) -> bool:
    """Return whether a test with these parameters may be able to transform X once it is fitted."""
    miner = get_last_step(miner)
    if statistic == "importance" or (miner is None and statistic in ("auto", *ASSOCIATION_NAMES)):
        return True
    own_type = getattr(miner, "__skperm_pattern_set__", PatternSet)
    return any(cls.may_transform(miner) for cls in (own_type, *_PATTERN_TYPES))


def check_size(statistic: object, X: object) -> None:
    """Raise a ValueError if `statistic` names a correlation and X has too many pairs for it."""
    for correlation in _correlation.STATISTICS:
        if statistic == correlation.name:
            correlation.check_size(X)


def mine_observed(statistic: object, data: Dataset, context: FitContext) -> object:
    """Return the miner's result on the observed `data`, by a shortcut if `statistic` has one."""
    for name, mine in (("fisher", mine_testable_itemsets), ("count", mine_packed_motifs)):
        if statistic in ("auto", name) and (result := mine(data, context)) is not None:
            return result
    return context.miner(data)


def read_patterns(result: object, data: Dataset, context: FitContext) -> PatternSet:
    """Wrap the miner's `result` on `data` in the PatternSet subclass for its type."""
    return _get_pattern_type(get_last_step(result))(result, data, context=context)


def resolve_statistic(parameter: Any, patterns: PatternSet, **options: object) -> Statistic:
    """Return the statistic that a test's `parameter` selects, with the `options` cv and scoring."""
    statistic = _find_statistic(parameter, patterns, options)
    is_constant = patterns.context.reuses_miner_result and not statistic.tags.uses_y
    if is_constant and not isinstance(parameter, Statistic):
        raise ValueError(
            f"Only y is permuted, but neither the miner nor the statistic {statistic.name} looks "
            "at it, so every p-value would be 1. Use miner=None, ItemsetMiner or a supervised "
            "miner with the default statistic, or a function statistic(mined, X, y). To test "
            "patterns in X itself, use a null that randomizes X, such as ShuffleNull."
        )
    for name, value in options.items():
        if value is not None and getattr(statistic, name, None) is not value:
            raise ValueError(f"{name} is for 'cv_score', but the statistic is {statistic.name}.")
    return statistic


def _find_statistic(parameter: Any, patterns: PatternSet, options: dict[str, object]) -> Statistic:
    if isinstance(parameter, Statistic) and parameter.is_applicable(patterns):
        return parameter
    if callable(parameter):
        return CustomStatistic(parameter)
    statistics = _list_statistics([type(patterns)], **options)
    for name in _iter_default_names(patterns) if parameter == "auto" else [parameter]:
        for statistic in statistics:
            if statistic.name == name and statistic.is_applicable(patterns):
                return statistic
    names = [each.name for each in statistics if each.is_applicable(patterns)]
    raise ValueError(describe_mismatch(getattr(parameter, "name", parameter), patterns, names))


def _iter_default_names(patterns: PatternSet) -> Iterator[str]:
    """Yield the names that statistic="auto" tries for `patterns`, in order of preference."""
    context = patterns.context
    is_model = is_predictor(context.miner.miner) and not is_symmetric_decomposition(patterns.mined)
    if patterns.data.y is not None and is_model:
        yield "cv_score"
    invariants = context.invariants
    if invariants.randomizes_y:
        y = patterns.data.y
        if invariants.target_type == "classes" and len(pd.unique(y)) == 2:
            yield "fisher"
        yield "association"
    elif invariants.target_type and patterns.mined is None and patterns.data.y is not None:
        yield "association"
    yield from (statistic.name for statistic in patterns.get_statistics())
    yield "outlier_score"
    yield "partial_correlation"
    if _communities.has_communities(patterns):
        yield "modularity"
    yield "neg_inertia"
    if hasattr(patterns.mined, "labels_"):
        yield "silhouette"
    yield "score"


def evaluate(statistic: str, mined: object, X: object) -> pd.Series:
    """Score the patterns of one mining result, with no test.

    Parameters
    ----------
    statistic : str
        One of :data:`NAMES`, or "auto".
    mined : object
        A fitted miner, a function's result, or None.
    X : table
        The data that were mined.

    Returns
    -------
    Series
        From pattern to score, so that a statistic of your own can build on it. Expected
        supports are those given the row and column sums of X. Correlations are plain, and
        not shrunk as those of nearly constant columns are in a test.

    Examples
    --------
    >>> from skperm import statistics
    >>> statistics.evaluate("correlation", None, [[1, 3], [2, 2], [3, 1]]).round(6).to_dict()
    {(0, 1): -1.0}
    """
    check_statistic(statistic, mined)
    patterns = read_patterns(mined, Dataset.from_input(X), FitContext(MinerRunner(None)))
    resolved = resolve_statistic(statistic, patterns)
    scores = resolved.score(patterns)
    index = pd.Index(scores.get_patterns(), object, name="pattern", tupleize_cols=False)
    return pd.Series(scores.values, index, name=resolved.name)


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
