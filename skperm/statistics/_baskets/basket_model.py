"""A model of baskets with fixed sizes and fixed expected item counts.

Given its size, a basket has a probability proportional to the product of its items' weights. This
is conditional Poisson sampling. Each stratum has its own weights, under which its expected item
counts equal the observed ones.

The margins can determine cells: if the m most frequent items have as many ones as the basket sizes
allow, a basket contains other items only if it contains all m. This partitions the items into
tiers. The tier of the items with ranks ``range(first, last)`` has its own weights, and a basket of
size k contains ``k - first`` of them, clipped to between 0 and ``last - first``.

Independent items, such as the values of an attribute, belong to no tier. Their weights are their
probabilities, and basket sizes exclude them.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._data.binary import compute_indptr
from ..._jit import i64, kernel, subroutine
from ..._jit.references import borrow, strip_refcounts

_MAX_ITERATIONS = 2000
_TOLERANCE = 1e-11
# The weights are coupled, and with undamped Newton steps two of them could oscillate indefinitely.
_DAMPING = 0.75
# The fast recurrence is used only while it amplifies rounding errors by at most this factor.
_MAX_AMPLIFICATION = 1e6
MAX_TIED_ITEMS = 3


class BasketModel(NamedTuple):
    """The fitted weights and tiers of all strata.

    An entry is an item in a stratum where it occurs, and a slot is a basket size in a stratum.
    Entries are sorted by stratum and then by descending count, with independent items last.
    """

    entry_starts: np.ndarray  # by stratum
    independent_starts: np.ndarray  # by stratum
    strata: np.ndarray  # by entry
    weights: np.ndarray  # by entry
    tiers: np.ndarray  # by entry: first and last
    tied_supports: np.ndarray  # by entry: the expected supports of 1, 2 and 3 items of its weight
    column_starts: np.ndarray  # by column, into `column_entries`
    column_entries: np.ndarray
    slot_starts: np.ndarray  # by stratum
    max_sizes: np.ndarray  # by stratum
    n_baskets: np.ndarray  # by slot
    ratios: np.ndarray  # by slot: the total weight of the baskets of size - 1 over that of size


def fit_basket_model(
    item_counts: sparse.coo_array, size_counts: sparse.coo_array, independent: Any = ()
) -> BasketModel:
    """Return the model fitted to `item_counts` (strata x items) and `size_counts` (strata x sizes).

    Neither may store duplicate or zero cells. `independent` lists the independent items' columns.
    """
    n_strata, n_columns = item_counts.shape
    is_independent = np.isin(item_counts.col, independent)
    order = np.lexsort((-item_counts.data, is_independent, item_counts.row))
    strata = item_counts.row[order].astype(np.int64)
    columns = item_counts.col[order]
    counts = item_counts.data[order].astype(float)
    is_independent = is_independent[order]
    entry_starts = compute_indptr(np.bincount(strata, minlength=n_strata))
    n_items = np.bincount(strata[~is_independent], minlength=n_strata)
    max_size = np.zeros(n_strata, np.int64)
    np.maximum.at(max_size, size_counts.row, size_counts.col)
    # The extra slots above the largest size let the backward recurrence's initial error decay.
    slot_starts = compute_indptr(1 + np.minimum(n_items, max_size + 10 * max_size**0.5 // 1 + 20))
    n_baskets = np.zeros(slot_starts[-1])
    n_baskets[slot_starts[size_counts.row] + size_counts.col] = size_counts.data
    model = BasketModel(
        entry_starts,
        entry_starts[:-1] + n_items,
        strata,
        np.where(is_independent, counts / size_counts.sum(axis=1)[strata], 1),
        np.empty((len(strata), 2), np.int32),
        np.zeros((len(strata), MAX_TIED_ITEMS)),
        compute_indptr(np.bincount(columns, minlength=n_columns)),
        np.argsort(columns, kind="stable"),
        slot_starts,
        max_size,
        n_baskets,
        np.ones(len(n_baskets)),
    )
    _fit_strata(model, counts)
    return model


@kernel
def _fit_strata(model: BasketModel, counts: np.ndarray) -> None:
    """Partition each stratum's items into tiers, and fit `model` in place to their `counts`."""
    model = borrow(model)
    for stratum in range(len(model.max_sizes)):
        start = model.entry_starts[stratum]
        slot = model.slot_starts[stratum]
        max_size = model.max_sizes[stratum]
        n_longer = 0.0
        for size in range(1, max_size + 1):
            n_longer += model.n_baskets[slot + size]
        first = i64(0)
        slack = 0.0
        for last in range(1, model.independent_starts[stratum] - start + 1):
            # `slack` is the number of additional ones that the first `last` items could have.
            slack += n_longer - counts[start + last - 1]
            n_longer -= model.n_baskets[slot + last] if last <= max_size else 0
            if slack == 0:
                _fit_tier(model, counts, stratum, first, last)
                first = last
        _fill_tied_supports(model, stratum)


@subroutine
def _fit_tier(model: BasketModel, counts: np.ndarray, stratum: int, first: int, last: int) -> None:
    """Fit the weights of ranks ``range(first, last)`` by damped Newton steps on a log scale."""
    start = model.entry_starts[stratum]
    slot = model.slot_starts[stratum]
    max_size = model.max_sizes[stratum]
    n_slots = model.slot_starts[stratum + 1] - slot
    n_with_all = 0.0
    n_with_any = 0.0
    for size in range(first + 1, max_size + 1):
        n_with_any += model.n_baskets[slot + size]
        n_with_all += model.n_baskets[slot + size] * (size >= last)
    for entry in range(start + first, start + last):
        model.tiers[entry, 0] = first
        model.tiers[entry, 1] = last
        if last - first > 1:
            model.weights[entry] = (counts[entry] - n_with_all) / (n_with_any - counts[entry])
    probabilities = np.empty((2, n_slots))
    size_ratios = np.empty(min(last, n_slots - 1) - first)
    for size in range(n_slots):
        probabilities[0, size] = 1
    for iteration in range(_MAX_ITERATIONS if last - first > 1 else 0):
        _compute_size_ratios(model.weights[start + first : start + last], size_ratios)
        for index in range(len(size_ratios)):
            model.ratios[slot + first + 1 + index] = 1 / size_ratios[index]
        if iteration == _MAX_ITERATIONS - 1:
            return
        has_changed = False
        factor = 1.0
        for entry in range(start + first, start + last):
            if entry == start + first or counts[entry] != counts[entry - 1]:
                _add_item(model, entry, probabilities, i64(0), n_slots - 1)
                residual = counts[entry]
                variance = 1e-300
                for size in range(max_size + 1):
                    residual -= model.n_baskets[slot + size] * probabilities[1, size]
                    variance += (
                        model.n_baskets[slot + size]
                        * probabilities[1, size]
                        * (1 - probabilities[1, size])
                    )
                factor = 1.0
                if abs(residual) > _TOLERANCE * counts[entry]:
                    has_changed = True
                    factor = np.exp(_DAMPING * min(max(residual / variance, -1), 1))
            model.weights[entry] *= factor
        if not has_changed:
            return


@subroutine
def _compute_size_ratios(weights: np.ndarray, size_ratios: np.ndarray) -> None:
    """Write the ratios of consecutive elementary symmetric polynomials of `weights`.

    ``size_ratios[k]`` is that of degree k + 1 over that of degree k. Unlike the polynomials, the
    ratios cannot overflow.
    """
    factors = np.empty(len(size_ratios))
    for index in range(len(size_ratios)):
        size_ratios[index] = 0
    for item in range(len(weights)):
        weight = weights[item]
        n_known = min(item, len(size_ratios) - 1)
        for index in range(n_known):
            factors[index] = size_ratios[index] / (size_ratios[index] + weight)
        for index in range(n_known):
            size_ratios[index + 1] = (size_ratios[index + 1] + weight) * factors[index]
        size_ratios[0] += weight


@subroutine
def _add_item(
    model: BasketModel, entry: int, probabilities: np.ndarray, old_row: int, top_size: int
) -> tuple[int, float]:
    """Extend an itemset by `entry`, updating the probability that a basket of each size contains
    it.

    Row `old_row` of `probabilities` is read up to `top_size`, and the other row is written. Return
    the largest size written and the approximate factor by which rounding errors were amplified.
    Items must be added in ascending order of entry.

    Adding the item to a basket without it gives a basket of the next size with it, which yields a
    recurrence over sizes. The forward recurrence is stable while the item is in under half of the
    baskets with the itemset, and the backward one otherwise, so the sizes are filled from both
    ends.
    """
    stratum = model.strata[entry]
    weight = model.weights[entry]
    new_row = 1 - old_row
    slot = model.slot_starts[stratum]
    max_size = model.max_sizes[stratum]
    first = i64(model.tiers[entry, 0])
    last = i64(model.tiers[entry, 1])
    for size in range(first + 1):
        probabilities[new_row, size] = 0
    size = first
    probability = 0.0
    can_recur_backward = last <= top_size or top_size > max_size
    while size < min(max_size, last - 1) and (
        2 * probability <= probabilities[old_row, size] or not can_recur_backward
    ):
        probability = (
            weight * model.ratios[slot + size + 1] * (probabilities[old_row, size] - probability)
        )
        size += 1
        probabilities[new_row, size] = probability
    # Rounding errors accumulate over the sizes at which the item is in about half of the baskets.
    amplification = 1 + np.sqrt(size - first) / 2
    if size == max_size:
        distance = abs(1 - 2 * probability / max(probabilities[old_row, size], 1e-300))
        return max_size, min(amplification, 1 / distance)
    for upper_size in range(min(last, top_size), top_size + 1):
        probabilities[new_row, upper_size] = probabilities[old_row, upper_size]
    for upper_size in range(min(last, top_size), size + 1, -1):
        odds = weight * model.ratios[slot + upper_size]
        probabilities[new_row, upper_size - 1] = probabilities[
            old_row, upper_size - 1
        ] - probabilities[new_row, upper_size] * (1 / odds)
    return top_size, amplification


@subroutine
def _compute_probabilities_directly(
    model: BasketModel, entries: np.ndarray, probabilities: np.ndarray
) -> None:
    """Write the probability that a basket of each size contains all `entries`, without `_add_item`.

    This uses the weights of all other items and is much slower, but it has no subtraction, so it is
    accurate for any number of entries.
    """
    stratum = model.strata[entries[0]]
    start = model.entry_starts[stratum]
    slot = model.slot_starts[stratum]
    max_size = model.max_sizes[stratum]
    n_done = 0
    for size in range(max_size + 1):
        probabilities[size] = 1
    while n_done < len(entries):
        first = i64(model.tiers[entries[n_done], 0])
        last = i64(model.tiers[entries[n_done], 1])
        other_weights = np.empty(last - first)
        n_others = 0
        n_in_tier = 0
        log_probability = 0.0
        for entry in range(start + first, start + last):
            if n_done < len(entries) and entries[n_done] == entry:
                log_probability += np.log(model.weights[entry])
                n_done = n_done + 1
                n_in_tier = n_in_tier + 1
            else:
                other_weights[n_others] = model.weights[entry]
                n_others = n_others + 1
        size_ratios = np.empty(max_size + 1)
        _compute_size_ratios(other_weights[:n_others], size_ratios)
        for size in range(min(max_size + 1, last)):
            n_extra = size - first - n_in_tier
            log_probability += np.log(model.ratios[slot + size]) if size > first else 0
            log_probability += np.log(size_ratios[n_extra - 1]) if n_extra > 0 else 0
            probabilities[size] *= np.exp(log_probability) if n_extra >= 0 else 0


@subroutine
def compute_probabilities(
    model: BasketModel, entries: np.ndarray, probabilities: np.ndarray
) -> int:
    """Write the probability that a basket of each size contains all `entries`.

    `entries` must ascend and belong to one stratum. `probabilities` has two rows with an element
    for each slot. Return the index of the row that contains the result.
    """
    entries, probabilities = strip_refcounts((entries, probabilities))
    stratum = model.strata[entries[0]]
    top_size = model.slot_starts[stratum + 1] - model.slot_starts[stratum] - 1
    for size in range(top_size + 1):
        probabilities[0, size] = 1
    amplification = 1.0
    for index in range(len(entries)):
        top_size, factor = _add_item(model, entries[index], probabilities, index % 2, top_size)
        amplification *= factor
        if amplification > _MAX_AMPLIFICATION:
            _compute_probabilities_directly(model, entries, probabilities[len(entries) % 2])
            break
    return len(entries) % 2


@subroutine
def _fill_tied_supports(model: BasketModel, stratum: int) -> None:
    """Fill `tied_supports` for the entries of `stratum`. Equal weights are adjacent in a tier."""
    slot = model.slot_starts[stratum]
    probabilities = np.empty((2, model.slot_starts[stratum + 1] - slot))
    start = model.entry_starts[stratum]
    while start < model.independent_starts[stratum]:
        tier_stop = model.entry_starts[stratum] + model.tiers[start, 1]
        stop = start + 1
        while stop < tier_stop and model.weights[stop] == model.weights[start]:
            stop += 1
        for index in range(min(stop - start, MAX_TIED_ITEMS)):
            row = compute_probabilities(model, np.arange(start, start + index + 1), probabilities)
            support = 0.0
            for size in range(model.max_sizes[stratum] + 1):
                support += model.n_baskets[slot + size] * max(probabilities[row, size], 0.0)
            for entry in range(start, stop):
                model.tied_supports[entry, index] = support
        start = stop
