"""Find the edge attribute that a test uses as its weights, and validate the weights."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..._data.adapters.graph_containers import ListContainer
from ..._random import seed_global_rngs
from ...base import Dataset, PatternSet, Statistic

_DEFAULT_ATTRIBUTE = "weight"
_LABEL_ATTRIBUTE = "label"
_PROBE_COUNT = 2


def find_used_attributes(statistic: Statistic, observed: PatternSet) -> list[Hashable]:
    """Return the numeric edge attributes on which the scores of `observed` depend.

    Miners and statistics may be arbitrary functions, so this permutes each attribute over the edges
    and mines again, with the same seeds.
    """
    data = observed.data
    attributes = [] if observed.reads_edge_labels else _list_numeric_attributes(data)
    if not attributes or (scores := _compute_scores(statistic, observed, data)) is None:
        return []

    def has_effect(attribute: Hashable, seed: int) -> bool:
        probe_scores = _compute_scores(statistic, observed, _permute_values(data, attribute, seed))
        if probe_scores is None or probe_scores.shape != scores.shape:
            return True
        return not np.allclose(probe_scores, scores, rtol=1e-9, atol=0, equal_nan=True)

    return [
        attribute
        for attribute in attributes
        if any(has_effect(attribute, seed) for seed in range(_PROBE_COUNT))
    ]


def select_attribute(data: Dataset, used_attributes: Sequence[Hashable]) -> Hashable:
    """Return the name of the weights: one of `used_attributes`, or else of the numeric ones."""
    attributes = used_attributes or _list_attributes(data)
    if _DEFAULT_ATTRIBUTE in attributes:
        return _DEFAULT_ATTRIBUTE
    attributes = used_attributes or _list_numeric_attributes(data)
    if len(attributes) > 1:
        raise ValueError(
            f"Strengths can be kept for one edge attribute, but any of {attributes} may be the "
            f"weights. Rename one to {_DEFAULT_ATTRIBUTE!r}, or pass weights='per_edge'."
        )
    return attributes[0] if attributes else _DEFAULT_ATTRIBUTE


def read_weights(data: Dataset, attribute: Hashable) -> np.ndarray:
    """Return each edge's value of `attribute`, which must be a finite, non-negative number."""
    try:
        weights = _get_values(data, attribute)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Keeping strengths needs numbers in the edge attribute {attribute!r}: {error}. "
            "Convert the values, or pass weights='per_edge'."
        ) from error
    if np.any(is_invalid := ~np.isfinite(weights) | (weights < 0)):
        index = is_invalid.argmax()
        names = [
            name for member in data.container.get_members() for name in member.get_node_names()
        ]
        edge = tuple(names[nodes[index]] for nodes in data.packed.unpack_edges())
        raise ValueError(
            f"Keeping strengths needs edge weights that are finite and not negative, but the edge "
            f"{edge} has {attribute}={weights[index]}. Remove such edges or change their weights, "
            "or pass weights='shuffle' or 'per_edge', which do not keep strengths."
        )
    return weights


def _get_values(data: Dataset, attribute: Hashable) -> np.ndarray:
    """Return one float for each edge. Raise a TypeError or ValueError for any other values."""
    values = np.concatenate([each.get_weights(attribute) for each in data.container.get_members()])
    if values.ndim > 1:
        raise ValueError("each edge has a sequence")
    return values


def _list_attributes(data: Dataset) -> list[Hashable]:
    members = data.container.get_members()
    return list(dict.fromkeys(name for each in members for name in each.list_edge_attributes()))


def _list_numeric_attributes(data: Dataset) -> list[Hashable]:
    """Return the edge attributes, other than labels, that have two or more distinct numbers."""
    attributes = []
    for attribute in _list_attributes(data):
        try:
            values = _get_values(data, attribute)
        except TypeError, ValueError:
            continue
        if attribute != _LABEL_ATTRIBUTE and len(np.unique(values)) > 1:
            attributes.append(attribute)
    return attributes


def _permute_values(data: Dataset, attribute: Hashable, seed: int) -> Dataset:
    """Return `data` with the values of `attribute` permuted over the edges of each graph."""
    rng = np.random.default_rng(seed)
    members: list[Any] = [
        member.permute_edge_attribute(attribute, rng.permutation(n_edges))
        for member, n_edges in zip(
            data.container.get_members(), np.diff(data.packed.edge_starts), strict=True
        )
    ]
    if isinstance(data.container, ListContainer):
        return data._replace(container=ListContainer(members, data.container.is_tuple))
    return data._replace(container=members[0])


def _compute_scores(statistic: Statistic, observed: PatternSet, data: Dataset) -> np.ndarray | None:
    """Mine and score `data` like `observed`. Return None on an error, which the test reports."""
    try:
        with seed_global_rngs(data.seed):
            context = observed.context
            patterns = type(observed)(context.miner(data), data, context=context)
            return statistic.make_scorer(patterns).score_patterns(patterns).values
    except Exception:
        return None
