"""Select the chain that samples a 0/1 table fastest."""

import numpy as np

from ..._data.binary import BinaryMatrix, Margins
from .._chains.chain import Chain
from .frozen_chains import FrozenSwapChain, FrozenTradeChain
from .itemset_chain import ItemsetChain
from .lane_chain import LaneChain, estimate_lane_step_cost
from .swap_chains import MarginChain, SwapChain, TradeChain

# These are the steps that swaps and trades need to mix, as measured on public data sets.
_SPARSE_SWEEPS = 3.5
_TRADE_ROUNDS = 30
# Measured time per nominal cost of LaneChain, relative to that of TradeChain.
_SIMD_COST_FACTOR = 2.5


def build_fastest_chain(matrix: BinaryMatrix, strata: np.ndarray) -> Chain:
    """Return the chain with the lowest estimated cost for `matrix` and `strata`.

    The choice depends only on the shape and margins, so X and its samples get the same chain.
    """
    margins = matrix.margins
    cost, chain_class, axis = select_fastest_sampling(margins, int(strata.max()) + 1)
    lane_costs = {0: estimate_lane_step_cost(matrix, strata, 0)}
    if chain_class is TradeChain:
        # LaneChain can be faster than TradeChain where SwapChain is not. The row sums add the cost
        # of the bitsets that miners then have to build.
        total_swap_cost = (
            _SIMD_COST_FACTOR * _estimate_sweep_count(margins) * lane_costs[0]
            + margins.row_sums.sum()
        )
        return (
            LaneChain(matrix, strata, 0)
            if total_swap_cost < cost
            else chain_class(matrix, strata, axis)
        )
    if lane_costs[0] == np.inf:
        lane_costs[1] = estimate_lane_step_cost(matrix, strata, 1)
    for lane_axis, lane_cost in lane_costs.items():
        if lane_cost < np.inf:
            return LaneChain(matrix, strata, lane_axis)
    return chain_class(matrix, strata, axis)


def _estimate_sweep_count(margins: Margins) -> float:
    """Return the estimated number of swap sweeps to mix, which grows with the density."""
    density = margins.row_sums.sum() / (len(margins.row_sums) * len(margins.column_sums))
    return _SPARSE_SWEEPS / max(1 - density, 0.01) ** 2


def select_fastest_sampling(
    margins: Margins, n_strata: int = 1
) -> tuple[float, type[MarginChain], int]:
    """Return the estimated nanoseconds per sample of the fastest chain, its class and axis."""
    swap_costs = [SwapChain.estimate_step_cost(lengths) for lengths in margins]
    trade_costs = [TradeChain.estimate_step_cost(margins, axis, n_strata) for axis in (0, 1)]
    # Miners read rows as lists and columns as bitsets, so transpose only for a clear gain.
    swap_axis = int(1.5 * swap_costs[1] < swap_costs[0])
    trade_axis = int(n_strata > 1 or trade_costs[1] < 2 * trade_costs[0])
    total_trade_cost = _TRADE_ROUNDS * trade_costs[trade_axis]
    total_swap_cost = _estimate_sweep_count(margins) * swap_costs[swap_axis]
    if total_trade_cost < total_swap_cost:
        return total_trade_cost, TradeChain, trade_axis
    return total_swap_cost, SwapChain, swap_axis


def build_constrained_chain(
    matrix: BinaryMatrix, strata: np.ndarray, itemsets: list[list[int]], omega: float | None
) -> Chain:
    """Return a chain that keeps the occurrences of `itemsets` or, with `omega`, their supports."""
    if omega is not None:
        return ItemsetChain(matrix, strata, itemsets, float(omega)).calibrate_offsets()
    margins = matrix.margins
    swap_cost = _estimate_sweep_count(margins) * SwapChain.estimate_step_cost(margins.row_sums)
    trade_cost = _TRADE_ROUNDS * TradeChain.estimate_step_cost(margins, 1, int(strata.max()) + 1)
    chain_class = FrozenTradeChain if trade_cost < swap_cost else FrozenSwapChain
    return chain_class(matrix, strata, itemsets)
