"""The work on one resample: draw it, score it, and reduce the scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from .._random import seed_global_rngs
from ..base import Dataset, MinerError, Sampler, ScoreOutput, Scorer, Scores, SerialSampler
from ..nulls._base import BaseNull
from ._diagnostics import find_degenerate_properties


@dataclass(frozen=True)
class ResampleJob:
    """Maps each seed to a list with the result of each reducer. Workers get a copy of it."""

    null: BaseNull
    sampler: Sampler
    scorer: Scorer
    output: ScoreOutput
    reducers: list[Callable[[Scores], object]]
    used_globals: list[str]
    serial_sampler: SerialSampler | None = None
    """If set, it draws the resamples instead of `sampler`."""

    @property
    def batch_size(self) -> int:
        """The number of consecutive resamples that are cheapest to compute together."""
        return (self.serial_sampler or self.scorer).batch_size

    @property
    def releases_gil(self) -> bool:
        return self.scorer.releases_gil and not self.used_globals

    def __call__(self, first_index: int, seeds: np.ndarray) -> Iterator[list[object]]:
        """Yield the results for `seeds`. Errors number these resamples from `first_index`."""
        batch_size = self.scorer.batch_size
        if batch_size == 1:
            stop_index = first_index + len(seeds)
            samples = (
                map(self.sampler, map(int, seeds))
                if self.serial_sampler is None
                else self.serial_sampler.iter_samples(first_index, stop_index)
            )
            for index, seed in enumerate(map(int, seeds), first_index):
                yield self._run_resample(index, seed, samples)
            return
        for start in range(0, len(seeds), batch_size):
            batch = self.scorer.score_batch(seeds[start : start + batch_size], self.output)
            yield from map(self._reduce_scores, batch)

    def _reduce_scores(self, scores: Scores) -> list[object]:
        return [reducer(scores) for reducer in self.reducers]

    def _run_resample(self, index: int, seed: int, samples: Iterator[Dataset]) -> list[object]:
        data = None
        try:
            data = next(samples)
            if not self.used_globals:
                return self._reduce_scores(self.scorer.score_dataset(data, self.output))
            with seed_global_rngs(seed, self.used_globals):
                return self._reduce_scores(self.scorer.score_dataset(data, self.output))
        except Exception as error:
            cause = error.__cause__ if isinstance(error, MinerError) else error
            if isinstance(cause, Warning):  # The user's warning filter made it an error.
                raise cause from None
            raise self._make_error(index, data, cause, isinstance(error, MinerError)) from cause

    def _make_error(
        self, index: int, data: Dataset | None, cause: BaseException | None, is_miner_error: bool
    ) -> Exception:
        """Return an error that names the failed component. `data` is None if the null failed."""
        null_name = type(self.null).__name__
        miner = self.scorer.context.miner
        component = f"null {null_name}"
        hint = ""
        if data is not None:
            is_fast_path = type(self.scorer).score_dataset is not Scorer.score_dataset
            if is_miner_error or (is_fast_path and miner.miner is not None):
                component = f"miner {miner.name}"
            else:
                component = f"statistic {self.scorer.statistic.name}"
            has_same_X = self.null.invariants_.randomizes_y
            if not has_same_X and (found := find_degenerate_properties(data, self.null.data_)):
                hint = f"\nUnlike the data, this resample has {' and '.join(found)}."
        return (ValueError if isinstance(cause, ValueError) else RuntimeError)(
            f"The {component} failed on resample {index}, drawn by {null_name}, with "
            f"{type(cause).__name__}: {cause}{hint}"
        )
