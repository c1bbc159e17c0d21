"""Access the steps of Pipelines, including nested ones."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from sklearn.pipeline import Pipeline


def iter_preprocessing_steps(miner: Any) -> Iterator[Pipeline]:
    """Yield the steps before the last as a Pipeline, for each nesting level that has any."""
    while isinstance(miner, Pipeline):
        if len(miner) > 1:
            yield miner[:-1]
        miner = miner[-1]


def transform_to_last_step(fitted_miner: Any, X: Any) -> Any:
    """Return `X` transformed by all steps of `fitted_miner` before the last."""
    for steps in iter_preprocessing_steps(fitted_miner):
        X = steps.transform(X)
    return X


def get_first_step(miner: Any) -> Any:
    while isinstance(miner, Pipeline):
        miner = miner[0]
    return miner


def get_last_step(miner: Any) -> Any:
    """Return the innermost last step, None if it is "passthrough", or `miner` if not a Pipeline."""
    while isinstance(miner, Pipeline):
        miner = None if isinstance(miner[-1], str) else miner[-1]
    return miner


def replace_last_step(miner: Any, function: Callable[[Any], Any]) -> Any:
    """Return a shallow copy of `miner` whose last step is replaced by ``function(step)``."""
    if not isinstance(miner, Pipeline):
        return function(miner)
    pipeline = copy.copy(miner)
    name, step = miner.steps[-1]
    pipeline.steps = [*miner.steps[:-1], (name, replace_last_step(step, function))]
    return pipeline


def get_last_step_params(miner: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Return the `params` that have the last step's prefix, which is removed, or no prefix."""
    while isinstance(miner, Pipeline):
        name, miner = miner.steps[-1]
        params = {
            key.removeprefix(f"{name}__"): value
            for key, value in params.items()
            if key.startswith(f"{name}__") or "__" not in key
        }
    return params
