"""Convert any ``random_state`` to generators, and derive the seeds of resamples and estimators."""

import hashlib
import pickle
import random
import struct
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

type Seed = int | np.random.RandomState | np.random.Generator | None


class _InheritableLock:
    """A reentrant lock that threads started while it is locked can also acquire.

    A miner may itself run tests in new threads and wait for them, which would deadlock on an RLock.
    """

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._excluded_threads: list[set[threading.Thread]] = []

    @contextmanager
    def acquire(self) -> Iterator[None]:
        thread = threading.current_thread()
        stack = self._excluded_threads
        with self._condition:
            self._condition.wait_for(lambda: not stack or thread not in stack[-1])
            excluded = set(threading.enumerate()) - {thread}
            stack.append(excluded)
        try:
            yield
        finally:
            with self._condition:
                stack.remove(excluded)
                self._condition.notify_all()


_global_rng_lock = _InheritableLock()


def as_generator(random_state: Seed) -> np.random.Generator:
    """Return a new generator seeded from `random_state`.

    A Generator or RandomState argument is advanced, as in scikit-learn.
    """
    if isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state.integers(2**32, size=4))
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return np.random.default_rng(random_state)
    try:
        legacy_rng = check_random_state(random_state)
    except ValueError:
        raise ValueError(
            "random_state must be None, a non-negative integer, a Generator or a RandomState; "
            f"got {random_state!r}."
        ) from None
    return np.random.default_rng(legacy_rng.randint(2**32, size=4, dtype=np.uint32))


def draw_seed(rng: np.random.Generator) -> int:
    """Return a 63-bit seed, which determines all random draws for one data set."""
    return int(rng.bit_generator.random_raw()) >> 1


def draw_seeds(rng: np.random.Generator, count: int) -> np.ndarray:
    """Return the 63-bit seeds that `count` calls of `draw_seed` would give, as int64."""
    return (rng.bit_generator.random_raw(count) >> np.uint64(1)).astype(np.int64)


def derive_seeds(seed: int, count: int) -> list[int]:
    """Return `count` 32-bit seeds for estimators, independent of a null's draws from `seed`."""
    digest = hashlib.shake_128(seed.to_bytes(8, "little")).digest(4 * count)
    return list(struct.unpack(f"<{count}I", digest))


def find_unset_seeds(estimator: Any) -> list[str]:
    """Return the sorted names of the ``random_state`` parameters, nested too, that are None."""
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return sorted(
        name
        for name, value in parameters.items()
        if value is None and name.rpartition("__")[2] == "random_state"
    )


def clone_with_seed(estimator: Any, seed: int) -> Any:
    """Return a clone of `estimator` with each unset ``random_state`` derived from `seed`."""
    cloned = clone(estimator, safe=False)
    if names := find_unset_seeds(cloned):
        cloned.set_params(**dict(zip(names, derive_seeds(seed, len(names)), strict=True)))
    return cloned


class _GlobalRng(NamedTuple):
    get_state: Callable[[], Any]
    set_state: Callable[[Any], None]
    seed: Callable[[int], None]


_GLOBAL_RNGS = {
    "python": _GlobalRng(random.getstate, random.setstate, random.seed),
    "numpy": _GlobalRng(np.random.get_state, np.random.set_state, np.random.seed),
}


def get_global_rng_states() -> dict[str, bytes]:
    """Return the pickled states of Python's and NumPy's global generators, by name.

    A state changes with every draw, so a comparison detects the use of a generator.
    """
    return {name: pickle.dumps(generator.get_state()) for name, generator in _GLOBAL_RNGS.items()}


@contextmanager
def seed_global_rngs(seed: int, names: Sequence[str] = tuple(_GLOBAL_RNGS)) -> Iterator[None]:
    """Seed the global generators in `names` from `seed`, and restore their states on exit.

    Threads share these generators, so a lock serializes the contexts.
    """
    # The complement of `seed` gives seeds that differ from those of the miner's parameters.
    seeds = dict(
        zip(_GLOBAL_RNGS, derive_seeds(seed ^ (2**64 - 1), len(_GLOBAL_RNGS)), strict=True)
    )
    igraph = sys.modules.get("igraph")
    if igraph and threading.current_thread() is not threading.main_thread():
        # igraph draws from Python's generator only in the thread that imported it.
        igraph.set_random_number_generator(random)
    with _global_rng_lock.acquire():
        rng_states = {name: _GLOBAL_RNGS[name].get_state() for name in names}
        for name in names:
            _GLOBAL_RNGS[name].seed(seeds[name])
        try:
            yield
        finally:
            for name, rng_state in rng_states.items():
                _GLOBAL_RNGS[name].set_state(rng_state)
