"""Center soft constraints, so that each constrained quantity has the data's value on average.

A penalty alone does not do that. Far more data sets lie on one side of the target than on the
other, so the samples are biased, and the data then appear significant when they are not.
"""

from abc import abstractmethod
from typing import Any

import numpy as np

from .chain import Chain

_GAIN = 0.3


class SoftChain(Chain):
    """A Metropolis chain that preserves some quantities approximately."""

    offsets: np.ndarray
    """Raising ``offsets[i]`` by one raises the mean of error i, by about one or less.

    An offset moves the target of a quadratic penalty, which is the same as adding a linear term. A
    penalty of another shape needs the linear term, as its gradient is bounded.
    """

    @abstractmethod
    def compute_errors(self, chain_state: Any) -> np.ndarray:
        """Return each constrained quantity minus the data's value, in the units of `offsets`."""


def center_constraints(
    chain: SoftChain, n_rounds: int = 300, round_steps: int = 1, warmup_fraction: float = 1 / 3
) -> None:
    """Set ``chain.offsets`` by Robbins-Monro updates that drive the mean errors to 0.

    `round_steps` should be large enough for the errors to respond to an update. The gain is
    constant for the first `warmup_fraction` of the `n_rounds` rounds and then falls as 1/t. The
    final offsets are the mean over the last two thirds of the rounds, and stay fixed afterwards. A
    long warm-up reaches large offsets; a short one is more accurate, as changing offsets perturb
    the chain. The seed is fixed, so that the null is a function of the data alone.
    """
    chain_state = chain.start(0)
    n_warmup_rounds = int(n_rounds * warmup_fraction)
    n_discarded_rounds = n_rounds // 3
    offset_sum = np.zeros_like(chain.offsets)
    for round_index in range(n_rounds):
        chain.run(chain_state, -1, round_index * round_steps, (round_index + 1) * round_steps)
        chain.offsets -= (
            _GAIN * min(1, n_warmup_rounds / (round_index + 1)) * chain.compute_errors(chain_state)
        )
        if round_index >= n_discarded_rounds:
            offset_sum += chain.offsets
    chain.offsets[...] = offset_sum / (n_rounds - n_discarded_rounds)
