"""The base of the nulls that fit a model of real-valued rows to each stratum."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from .._data.adapters.tables import read_dense
from .._random import Seed
from ..base import Dataset, Sampler
from ._strata import StratifiedNull


class StratumModel(ABC):
    """A distribution that is fitted to the rows of one stratum."""

    @abstractmethod
    def sample_rows(self, rng: np.random.Generator) -> np.ndarray:
        """Return as many random rows as the stratum has."""


class StratumModelNull(StratifiedNull):
    """A null that draws each stratum from its own model. A subclass writes `_fit_model`."""

    models_one_cluster = True

    def __init__(self, strata: Any = None, *, random_state: Seed = None) -> None:
        self.strata = strata
        self.random_state = random_state

    def pack(self, X: Any) -> Dataset:
        container, packed = read_dense(X)
        return Dataset(packed, container)

    def prepare(self) -> None:
        values = self.data_.packed
        if len(values) < 2:
            raise ValueError(
                f"{type(self).__name__} needs 2 rows or more for a covariance; got 1 sample."
            )
        self.mean_ = values.mean(axis=0)
        self.strata_ = self._fit_strata()
        self._order = np.argsort(self.strata_, kind="stable")
        stratum_rows = np.split(values[self._order], np.cumsum(np.bincount(self.strata_))[:-1])
        self._models = list(map(self._fit_model, stratum_rows))

    def sampler(self, rng: np.random.Generator) -> Sampler:
        return self._sample

    def _fit_model(self, rows: np.ndarray) -> StratumModel:
        raise NotImplementedError(f"{type(self).__name__} must implement _fit_model(self, rows).")

    def _sample(self, seed: int) -> Dataset:
        rng = np.random.Generator(np.random.SFC64(seed))  # the fastest of NumPy's generators
        if len(self._models) == 1:
            return self.data_.resampled(seed, self._models[0].sample_rows(rng))
        values = np.empty(self.data_.packed.shape)
        values[self._order] = np.vstack([model.sample_rows(rng) for model in self._models])
        return self.data_.resampled(seed, values)
