"""Swaps on unsorted index lists, for sparse 0/1 data of any size.

Each row (or column) is a list of the minor indices of its ones. A sweep visits the entries in order
and proposes to swap each with a uniformly drawn entry of its stratum. A swap is rejected if a list
would contain an index twice. Each swap is its own inverse, so it preserves the uniform
distribution. The sweep's direction is random, which makes it reversible, and an entry can draw
itself, which makes it aperiodic.

Lists are stored in runs of equal length. A partner's list then follows from arithmetic on small
tables, and a proposal reads only one random memory address, which is prefetched.
"""

import numpy as np

from ..._jit import ONE, inline, kernel, subroutine, u64
from ..._jit.intrinsics import LANES, prefetch
from ..._jit.random_bits import derive_rng_state, draw_integer, draw_word, shuffle_range
from ..._jit.references import strip_refcounts
from .list_search import contains_index
from .occurrence_guard import OccurrenceGuard, count_items, guard_swap

_LOOKAHEAD = 64


@subroutine
def _draw_partners(
    rng_state: int,
    indices: np.ndarray,
    runs: np.ndarray,
    run_lookup: np.ndarray,
    shift: int,
    low: int,
    high: int,
    partners: np.ndarray,
    count: int,
) -> int:
    """Draw `count` entries from ``range(low, high)``, and return the new `rng_state`.

    The rows of `partners` receive the entries, and the starts and lengths of their lists.
    """
    for slot in range(count):
        rng_state, drawn = draw_integer(rng_state, high - low)
        drawn += u64(low)
        run = u64(run_lookup[drawn >> u64(shift)])
        while runs[run + ONE, 0] <= drawn:
            run += ONE
        length = runs[run, 1]
        start = drawn - np.uint32(drawn - runs[run, 0]) % length
        prefetch(indices, start)
        prefetch(indices, start + u64(LANES - 1))
        partners[0, slot] = drawn
        partners[1, slot] = start
        partners[2, slot] = length
    return rng_state


@inline
def _try_swap(
    indices: np.ndarray,
    visit_stamps: np.ndarray,
    visit: int,
    entry: int,
    partners: np.ndarray,
    slot: int,
    guard: OccurrenceGuard | None,
    counters: np.ndarray,
) -> None:
    """Swap `entry` with ``partners[0, slot]``, unless that duplicates an index or `guard` objects.

    The list of `entry` contains index i if ``visit_stamps[i] == visit``.
    """
    indices, visit_stamps, partners = strip_refcounts((indices, visit_stamps, partners))
    partner = partners[0, slot]
    source_index = indices[entry]
    target_index = indices[partner]
    old_stamp = visit_stamps[target_index]
    start = np.int64(partners[1, slot])
    length = np.int64(partners[2, slot])
    # `accept_mask` is a bit mask, -1 or 0, because a branch on it would often be mispredicted.
    accept_mask = (
        np.int64((old_stamp == visit) | contains_index(indices, start, length, source_index)) - 1
    )
    if guard is not None:
        columns = (source_index, target_index)
        accept_mask = guard_swap(guard, counters, (entry, partner), columns, accept_mask)
    change = np.int64(source_index ^ target_index) & accept_mask
    indices[entry] = np.int64(source_index) ^ change
    indices[partner] = np.int64(target_index) ^ change
    visit_stamps[source_index] = visit & ~accept_mask
    visit_stamps[target_index] = old_stamp ^ ((old_stamp ^ visit) & accept_mask)


@kernel
def swap_entries(
    indices: np.ndarray,
    n_minor: int,
    runs: np.ndarray,
    run_lookup: np.ndarray,
    shift: int,
    stratum_runs: np.ndarray,
    seed: int,
    first_step: int,
    last_step: int,
    guard: OccurrenceGuard | None,
) -> None:
    """Advance `indices` in place, one sweep per step. The occurrences of `guard` do not change.

    ``runs[r]`` has the first entry and the list length of run r, and a last row marks the end.
    Entry e is in run ``run_lookup[e >> shift]`` or later. Stratum s starts at run
    ``stratum_runs[s]``.
    """
    visit_stamps = np.zeros(n_minor, np.int64)
    partners = np.empty((3, n_minor + _LOOKAHEAD), np.uint32)
    counters = np.empty((0, 0), np.uint64) if guard is None else count_items(guard, indices)
    visit = 0
    for step in range(first_step, last_step):
        rng_state = derive_rng_state(seed, step)
        for stratum in range(len(stratum_runs) - 1):
            rng_state, random_bits = draw_word(rng_state)
            direction = 1 if random_bits & ONE else -1
            first_run = stratum_runs[stratum]
            last_run = stratum_runs[stratum + 1]
            low = np.int64(runs[first_run, 0])
            high = np.int64(runs[last_run, 0])
            entry = low if direction == 1 else high - 1
            for run_offset in range(last_run - first_run):
                run = first_run + run_offset if direction == 1 else last_run - 1 - run_offset
                length = np.int64(runs[run, 1])
                remaining_count = np.int64(runs[run + 1, 0] - runs[run, 0])
                while remaining_count:
                    count = min(remaining_count, (_LOOKAHEAD // length + 1) * length)
                    remaining_count -= count
                    rng_state = _draw_partners(
                        rng_state, indices, runs, run_lookup, shift, low, high, partners, count
                    )
                    for list_start in range(0, count, length):
                        visit += 1
                        for offset in range(length):
                            visit_stamps[indices[u64(entry + direction * offset)]] = visit
                        for slot in range(list_start, list_start + length):
                            _try_swap(
                                indices,
                                visit_stamps,
                                visit,
                                u64(entry),
                                partners,
                                u64(slot),
                                guard,
                                counters,
                            )
                            entry += direction


@kernel
def shuffle_lists(indices: np.ndarray, indptr: np.ndarray, seed: int) -> None:
    """Shuffle each list ``indices[indptr[i]:indptr[i + 1]]`` in place."""
    rng_state = derive_rng_state(seed, 0)
    for list_index in range(len(indptr) - 1):
        rng_state = shuffle_range(rng_state, indices, indptr[list_index], indptr[list_index + 1])


@kernel
def count_moved_entries(
    indices: np.ndarray, original: np.ndarray, indptr: np.ndarray, weights: np.ndarray
) -> float:
    """Return the sum of `weights` over the indices that are not in the same list of `original`."""
    moved_weight = 0.0
    for list_index in range(len(indptr) - 1):
        start = indptr[list_index]
        stop = indptr[list_index + 1]
        for entry in range(start, stop):
            minor_index = indices[u64(entry)]
            moved_weight += weights[minor_index] * (
                not contains_index(original, start, stop - start, minor_index)
            )
    return moved_weight
