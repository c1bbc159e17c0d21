"""Nulls that run a Markov chain: how many steps to take, and backward-forward sampling."""

import math
import warnings
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from sklearn.exceptions import ConvergenceWarning

from ..._checks import check_auto_or_count
from ..._random import draw_seed
from ...base import Invariants, Sampler, SerialSampler
from .._base import BaseNull
from .samplers import HubSampler, StarSampler, choose_spacing

# Costs are nominal nanoseconds, computed from sizes: no clock ever affects a result.
_SLICE_COST = 5e7  # maximum cost of one kernel call, so that Ctrl-C is handled promptly
_MIN_SAMPLE_COST = 2e4  # a lower cost saves no time, and small data give noisy curves
_PILOT_STEP_COST = 2.5e5  # budget for one step of all pilot chains, which sets their number
_PILOT_COST = 5e9
_MIN_PLATEAU_STEP = 8
_MAX_PLATEAU_RATIO = 16  # a nonzero overlap is final after this multiple of the steps to reach it
_MIN_PILOT_STEPS = 256
_MAX_PILOT_STEPS = 2**17


class Chain(ABC):
    """A reversible, aperiodic chain on states that have a ``copy`` method."""

    can_move: bool
    step_cost: float
    pilot_chains: int | None = None
    """The number of pilot chains, regardless of cost. None derives it from `step_cost`."""
    is_serial = False
    """Whether a test may sample serially, as a fraction of the burn-in decorrelates the scores."""

    @abstractmethod
    def start(self, seed: int) -> Any:
        """Return the state for X. Its auxiliary variables are drawn from their stationary law."""

    @abstractmethod
    def advance(self, chain_state: Any, seed: int, first_step: int, last_step: int) -> None:
        """Advance `chain_state` in place from `first_step` up to, not including, `last_step`.

        The random draws of a step depend only on `seed` and the step's index.
        """

    @abstractmethod
    def compute_distance(self, chain_state: Any) -> float:
        """Return the distance of `chain_state` from X."""

    @abstractmethod
    def build_sample(self, chain_state: Any) -> Any:
        """Return the packed data set of `chain_state`, which must not be advanced afterwards."""

    def compute_overlap(self, chain_state: Any) -> float:
        """Return the normalized overlap with X: 1 at X, and 0 on average once mixed.

        The default is a constant 0. A chain that knows the expected overlap of a random sample
        overrides it, so that a temporarily flat distance is not mistaken for the plateau.
        """
        return 0.0

    def estimate_mixing_steps(self, distances: dict[int, np.ndarray]) -> float | None:
        """Return the estimated number of steps to mix, or None if there is no plateau yet.

        `distances` maps a step count to the distances of the pilot chains from X.
        """
        plateau = _find_plateau(distances)
        if plateau is None:
            return None
        relative_deficits = np.maximum(
            1 - np.mean(list(distances.values()), axis=1) / plateau, 1e-3
        )
        progress = np.maximum.accumulate(-np.log(relative_deficits))
        steps_to_90, steps_to_99 = np.interp(np.log([10, 100]), progress, list(distances))
        # If the deficit decays geometrically, both safety factors reduce it to 0.1%.
        return max(3 * steps_to_90, 1.5 * steps_to_99)

    def has_moved_in_trial(self, step_count: int) -> bool:
        """Return whether a run of up to `step_count` steps, with a fixed seed, leaves X."""
        chain_state = self.start(0)
        return any(
            self.compute_distance(self.run(chain_state, -1, step, step + 1))
            for step in range(step_count)
        )

    def run(self, chain_state: Any, seed: int, first_step: int, last_step: int) -> Any:
        """Advance `chain_state` in interruptible slices of about `_SLICE_COST`, and return it."""
        stride = max(1, int(_SLICE_COST / self.step_cost))
        for step in range(first_step, last_step, stride):
            self.advance(chain_state, seed, step, min(step + stride, last_step))
        return chain_state


class ChainNull(BaseNull):
    """A null that samples by a :class:`Chain`. A subclass writes ``_build_chain``."""

    n_steps: int | str

    def _build_chain(self) -> Chain:
        raise NotImplementedError

    def prepare(self) -> None:
        requested_steps = check_auto_or_count(self.n_steps, "n_steps")
        self._chain = self._build_chain()
        if not self._chain.can_move:
            self._warn("cannot move: every sample equals X, and every p-value is 1.")
            self.n_steps_ = 0
            curve = {0: 0.0}
        else:
            curve, mixing_steps = _run_pilot(self._chain, requested_steps)
            self.n_steps_ = requested_steps or self._select_step_count(curve, mixing_steps)
        self.convergence_ = pd.DataFrame({"steps": list(curve), "distance": list(curve.values())})

    def _select_step_count(self, curve: dict[int, float], mixing_steps: float | None) -> int:
        """Return the step count for n_steps="auto": `mixing_steps`, or more if steps are cheap.

        If `mixing_steps` is None, warn and return the last step of `curve`.
        """
        if mixing_steps is None:
            self._warn(
                f"has not levelled off after {max(curve)} steps, so samples may still resemble "
                "X and p-values may be too large. Look at convergence_, and set n_steps higher."
            )
            return max(curve)
        return math.ceil(max(mixing_steps, _MIN_SAMPLE_COST / self._chain.step_cost))

    def _warn(self, problem: str) -> None:
        warnings.warn(f"{type(self).__name__} {problem}", ConvergenceWarning, stacklevel=4)

    def sampler(self, rng: np.random.Generator) -> Sampler:
        hub = self._chain.run(self._chain.start(draw_seed(rng)), draw_seed(rng), 0, self.n_steps_)
        return HubSampler(self.data_, self._chain, hub, self.n_steps_)

    def make_serial_sampler(
        self, sampler: Sampler, seeds: np.ndarray, tail_count: float, rng: np.random.Generator
    ) -> SerialSampler | None:
        if not (isinstance(sampler, HubSampler) and sampler.chain.is_serial):
            return None
        spacing = choose_spacing(sampler.n_steps, tail_count)
        return StarSampler(sampler, seeds, spacing, rng) if spacing < sampler.n_steps else None

    def invariants(self) -> Invariants:
        return Invariants(can_move=self._chain.can_move)


def _run_pilot(chain: Chain, max_steps: int | None) -> tuple[dict[int, float], float | None]:
    """Return the mean distance from X by step count, and the steps to mix or None if unknown.

    The pilot chains run for at most `max_steps` steps. Their seeds are fixed, so that the number of
    steps is a function of the data alone.
    """
    n_chains = int(np.clip(_PILOT_STEP_COST / chain.step_cost, 1, 32))
    step_cost = chain.step_cost * (1 if chain.pilot_chains else n_chains)
    budget = np.clip(_PILOT_COST / step_cost, _MIN_PILOT_STEPS, _MAX_PILOT_STEPS)
    last_step = int(min(budget, max_steps or budget))
    chain_states = [chain.start(-1 - seed) for seed in range(chain.pilot_chains or n_chains)]
    distances = {0: np.zeros(len(chain_states))}
    overlaps = {0: chain.compute_overlap(chain_states[0])}
    step = 0
    plateau_steps = None
    mixing_steps = None
    while mixing_steps is None and step < last_step:
        # Four measurements for each doubling.
        stop = min(step + (1 << max(step.bit_length() - 3, 0)), last_step)
        distances[stop] = np.array(
            [
                chain.compute_distance(chain.run(chain_state, seed, step, stop))
                for seed, chain_state in enumerate(chain_states)
            ]
        )
        overlaps[stop] = float(
            np.mean([chain.compute_overlap(chain_state) for chain_state in chain_states])
        )
        step = stop
        # Where moves are rare, a flat curve may only mean that few have been found so far.
        has_moved = np.all(np.any(list(distances.values()), axis=0))
        if has_moved and step >= _MIN_PLATEAU_STEP and step.bit_count() == 1:
            plateau_steps = plateau_steps or chain.estimate_mixing_steps(distances)
            decorrelation_steps = _estimate_decorrelation_steps(overlaps)
            mixing_steps = (
                None
                if plateau_steps is None or decorrelation_steps is None
                else max(plateau_steps, decorrelation_steps)
            )
    return {step: float(values.mean()) for step, values in distances.items()}, mixing_steps


def _estimate_decorrelation_steps(overlaps: dict[int, float]) -> float | None:
    """Return 1.5 times the steps until the overlap is within 0.01 of its limit, or None.

    The limit is 0 or else the mean overlap over the last three quarters of the steps. It is
    accepted if the pilot ran for 1.5 or `_MAX_PLATEAU_RATIO` times the steps to reach it,
    respectively.
    """
    last_step = max(overlaps)
    # Measurements are noisy, so the raw curve would cross the threshold too early.
    monotone_overlaps = isotonic_regression(list(overlaps.values()), increasing=False).x
    # Some parts of X are invariant, such as a large clique while clustering is preserved.
    residual_overlap = np.mean(
        [overlap for step, overlap in overlaps.items() if step > last_step // 4]
    )
    for level, min_ratio in ((0, 1.5), (residual_overlap, _MAX_PLATEAU_RATIO)):
        steps_to_99 = float(np.interp(-level - 0.01, -monotone_overlaps, list(overlaps)))
        if min_ratio * steps_to_99 <= last_step:
            return 1.5 * steps_to_99
    return None


def _find_plateau(distances: dict[int, np.ndarray]) -> float | None:
    """Return the mean distance over the last half of the steps, or None if it is 0 or still rising.

    It is rising if it exceeds the mean over the preceding quarter by more than 0.4% plus one
    standard error.
    """
    last_step = max(distances)
    earlier, later = (
        np.mean([values for step, values in distances.items() if low < step <= 2 * low], axis=0)
        for low in (last_step // 4, last_step // 2)
    )
    if not later.any():
        return None
    increase = later - earlier
    standard_error = increase.std() / np.sqrt(len(increase))
    return float(later.mean()) if increase.mean() <= 0.004 * later.mean() + standard_error else None
