"""The transformer methods of a test whose patterns can be converted to columns."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._data.adapters.registry import get_column_names
from .._data.alignment import align_items
from .._estimator import get_input_names
from .._pipelines import iter_preprocessing_steps, transform_to_last_step
from ..base import PatternTransformer
from ..nulls._base import BaseNull
from ..statistics._registry import may_transform


class _WrappedTransformer(TransformerMixin):
    """TransformerMixin wraps `transform` for ``set_output``, which would undo ``available_if``."""

    miner_: Any
    null_: BaseNull
    _transformer: PatternTransformer | None

    def transform(self, X: object) -> object:
        transformer = self._get_transformer()
        X = self._align_baskets(X, getattr(transformer, "binarize", None))
        X = self.null_.read(X).restore(copy=False)
        X = X if transformer.precedes_steps else transform_to_last_step(self.miner_, X)
        config = getattr(self, "_sklearn_output_config", {})
        is_default = config.get("transform", get_config()["transform_output"]) == "default"
        return transformer.transform(X) if is_default else transformer.transform_frame(X)

    def _align_baskets(self, X: object, binarize: float | None) -> object:
        """Return X with the columns of `fit`, matched by name, if those were items."""
        names = getattr(self.null_, "columns_in_", None)
        if names is None or get_column_names(X) in (None, names):
            return X
        try:
            items = self.null_.data_.as_items()
            items.to_binary(binarize)
        except ValueError, TypeError:  # A measurement that is absent is not zero.
            return X
        return align_items(X, names, items.container.columns)

    def _get_transformer(self) -> PatternTransformer:
        check_is_fitted(self)
        assert self._transformer is not None
        return self._transformer


def _can_transform(test: Any) -> bool:
    if not may_transform(test.miner, test.statistic) or getattr(test, "_transformer", 0) is None:
        raise AttributeError("Only features, itemsets and components can be made into columns.")
    return True


def _has_mask(test: Any) -> bool:
    return _can_transform(test) and hasattr(getattr(test, "_transformer", None), "mask")


class _ConditionalMethods:
    """Hides the transformer methods if the patterns are not columns."""

    @available_if(_can_transform)
    def transform(self: Any, X: object) -> object:
        """Return one column for each significant feature, itemset, subgroup or component.

        If `fit` had a frame of baskets, items that X lacks are absent, and new ones are ignored.
        """
        return _WrappedTransformer.transform(self, X)

    @available_if(_can_transform)
    def fit_transform(self: Any, X: object, y: object = None, **fit_params: object) -> object:
        """Run the test, then `transform` X."""
        return self.fit(X, y, **fit_params).transform(X)


class PatternTransformerMixin(_ConditionalMethods, _WrappedTransformer):
    """Gives a test `transform` and its related methods, where its `_transformer` allows."""

    @available_if(_can_transform)
    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        transformer = self._get_transformer()
        names = get_input_names(self, input_features)
        for steps in () if transformer.precedes_steps else iter_preprocessing_steps(self.miner_):
            names = list(steps.get_feature_names_out(names))
        return transformer.get_feature_names(names)

    @available_if(_has_mask)
    def get_support(self: Any, indices: bool = False) -> np.ndarray:
        """Return a mask of X's significant columns or, if `indices` is true, their indices."""
        mask: np.ndarray = self._transformer.mask
        return np.flatnonzero(mask) if indices else mask.copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        if not may_transform(self.miner, self.statistic):
            tags.transformer_tags = None
        return tags
