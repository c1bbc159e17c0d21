"""The base of all null models."""

import copy
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._checks import check_count
from .._data.adapters.registry import find_adapter
from .._data.adapters.tables import read_table
from .._data.alignment import align_rows
from .._estimator import check_columns
from .._random import Seed, as_generator, draw_seed
from ..base import (
    Dataset,
    Invariants,
    PatternSet,
    Sampler,
    SerialSampler,
    Statistic,
    TableContainer,
)


class BaseNull(BaseEstimator):
    """Base class of null models. A subclass writes one method, ``_draw(X, rng)``.

    ``_draw`` gets a private copy of the data, as a NumPy array or, for sparse input, a CSR
    array, and a :class:`numpy.random.Generator`. It returns one random table of the same
    shape. The base class checks the input, seeds each draw and restores the container. For
    more speed, or to randomize y, a subclass writes :meth:`sampler` instead.

    Parameters
    ----------
    random_state : int, Generator, RandomState or None, default=None
        Seeds the stream that :meth:`sample` continues.

    Attributes
    ----------
    data_ : Dataset
        The data, packed.
    invariants_ : Invariants
        What the samples are known to keep.

    Examples
    --------
    >>> import numpy as np
    >>> from skperm import BaseNull
    >>> class SignFlipNull(BaseNull):
    ...     def _draw(self, X, rng):
    ...         return X * rng.choice([-1, 1], size=(X.shape[0], 1))
    >>> (sample,) = SignFlipNull().fit([[1, 2], [3, 4]]).sample()
    >>> np.abs(sample).tolist()
    [[1, 2], [3, 4]]
    """

    # A default for subclasses whose constructor leaves it out.
    random_state: Seed = None
    depends_on_statistic = False
    """Whether a test chooses its statistic first, and calls :meth:`adapt_to` before `fit`."""
    models_one_cluster = False
    """Whether samples are one cluster with the shape of X, so that it can test splits."""

    def __init__(self, *, random_state: Seed = None) -> None:
        self.random_state = random_state

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Reset `invariants` for a subclass that inherits it but samples in its own way."""
        super().__init_subclass__(**kwargs)
        draw_depth, sampler_depth, invariants_depth = (
            next(depth for depth, base in enumerate(cls.__mro__) if name in vars(base))
            for name in ("_draw", "sampler", "invariants")
        )
        if draw_depth < sampler_depth and cls.sampler is not BaseNull.sampler:
            raise TypeError(
                f"{cls.__name__} has a _draw, but inherits a sampler that would not call it. "
                "Derive it from BaseNull, or override sampler."
            )
        if invariants_depth > min(draw_depth, sampler_depth):
            cls.invariants = BaseNull.invariants  # type: ignore[method-assign]

    @property
    def has_exchangeable_rows(self) -> bool:
        """Whether a holdout may split the rows. A null for series assigns False to this name."""
        return True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from X what the samples must preserve. `y` is only stored with it."""
        self.data_ = self._read(X, y, reset=True)
        self._rng = as_generator(self.random_state)
        self._stream_sampler: Sampler | None = None
        self.prepare()
        self.invariants_ = self.invariants()
        return self

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> list[Any]:
        """Draw random data sets, each with X's container, dtype and labels.

        Parameters
        ----------
        n_samples : int, default=1
            How many to draw.
        random_state : int, Generator, RandomState or None, default=None
            Makes this call repeatable. With None, calls continue one stream and never repeat.

        Returns
        -------
        list
        """
        return list(self.iter_samples(n_samples, random_state))

    def iter_samples(self, n_samples: int = 1, random_state: Seed = None) -> Iterator[Any]:
        """Yield the data sets of :meth:`sample` one at a time."""
        check_is_fitted(self)
        check_count(n_samples, "n_samples", 0)
        if random_state is None:
            sampler = self._stream_sampler or self.sampler(self._rng)
            rng = self._rng
            self._stream_sampler = sampler
        else:
            rng = as_generator(random_state)
            sampler = self.sampler(rng)
        return (self._format_sample(sampler(draw_seed(rng))) for _ in range(n_samples))

    def _format_sample(self, sample: Dataset) -> Any:
        """Return what :meth:`sample` gives for one resample."""
        return sample.restore(copy=False)

    def read(self, X: Any, y: Any = None) -> Dataset:
        """Return X and y, validated and packed as in :meth:`fit`. The columns must be the same."""
        return self._read(X, y, reset=False)

    def pack(self, X: Any) -> Dataset:
        """Return a validated, packed copy of X. The null need not be fitted."""
        container, packed = find_adapter(X).read(X)
        is_table = isinstance(container, TableContainer)
        return Dataset(packed.copy() if is_table else copy.deepcopy(packed), container)

    def adapt_to(self, statistic: Statistic, observed: PatternSet) -> None:
        """Record what `statistic` of the `observed` patterns needs kept, for the next `fit`."""

    def adapt_to_groups(self, groups: Any) -> None:
        """Record the `groups` by which a test splits the rows into folds, for the next `fit`."""

    def prepare(self) -> None:
        """Validate the parameters, and precompute from ``data_`` what draws share. `fit` calls
        this.
        """

    def sampler(self, rng: np.random.Generator) -> Sampler:
        """Return a function from a 63-bit seed to ``self.data_.resampled(seed, packed)``.

        The seed must determine the sample. `rng` is for draws that all samples of one test share.
        """
        return self._draw_resample

    def make_serial_sampler(
        self, sampler: Sampler, seeds: np.ndarray, tail_count: float, rng: np.random.Generator
    ) -> SerialSampler | None:
        """Return a faster replacement for calling `sampler` on each of `seeds`, or None.

        Up to `tail_count` of the resamples may exceed a significant score.
        """
        return None

    def invariants(self) -> Invariants:
        """Return what the samples preserve. Statistics derive their expected values from this."""
        return Invariants()

    def select_rows(self, X: Any, rows: np.ndarray) -> Self:
        """Return an unfitted null for the given `rows` of X, with per-row parameters subset to
        match.
        """
        return self

    def get_known_patterns(self) -> list[Hashable]:
        """Return the patterns that the samples preserve: by default, the `itemsets` parameter."""
        itemsets = self.get_params(deep=False).get("itemsets")
        return [] if itemsets is None else list(itemsets)

    def condition_on(self, patterns: Sequence[Hashable]) -> Self:
        """Return an unfitted null that also preserves `patterns`, for :class:`IterativeMiner`.

        By default they are appended to an `itemsets` parameter or counted in `n_components`.
        """
        params = self.get_params(deep=False)
        if "itemsets" in params:
            for pattern in patterns:
                if not isinstance(pattern, frozenset | tuple):
                    raise ValueError(
                        f"{type(self).__name__} keeps patterns that are sets of columns or rules; "
                        f"got {pattern!r}."
                    )
            itemsets = [*self.get_known_patterns(), *patterns] if patterns else params["itemsets"]
            return clone(self).set_params(itemsets=itemsets)
        if "n_components" in params:
            return clone(self).set_params(n_components=params["n_components"] + len(patterns))
        raise TypeError(
            f"{type(self).__name__} cannot keep patterns, as it has no itemsets parameter. Use "
            "SwapNull, ShuffleNull for components, or UnimodalNull for a clusterer of rows."
        )

    def _read(self, X: Any, y: Any, *, reset: bool) -> Dataset:
        packed, container, *_ = self.pack(X)
        if len(container.shape) == 2:
            self._check_columns(X, container, reset=reset)
        return Dataset(packed, container, copy.deepcopy(align_rows(y, X, "y")))

    def _check_columns(self, X: Any, container: Any, *, reset: bool) -> None:
        check_columns(self, X, reset=reset, column_count=container.shape[1])

    def _draw_resample(self, seed: int) -> Dataset:
        """Call `_draw` on a copy of the data, and validate its result if X is a table."""
        values = self.data_.packed
        if not isinstance(self.data_.container, TableContainer):
            drawn = self._draw(copy.deepcopy(values), np.random.default_rng(seed))
            return self.data_.resampled(seed, drawn)
        drawn = self._draw(values.copy(), np.random.default_rng(seed))
        shape = getattr(drawn, "shape", None)
        if shape != values.shape:
            raise ValueError(
                f"{type(self).__name__}._draw must return a table of shape {values.shape}; "
                f"got {type(drawn).__name__} of shape {shape}."
            )
        return self.data_.resampled(seed, read_table(drawn)[1].copy())

    def _draw(self, X: Any, rng: np.random.Generator) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must implement _draw(self, X, rng).")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "invariants_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
