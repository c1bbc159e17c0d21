"""The outlier score of each row, from any detector that has one."""

from functools import partial
from typing import Any

import numpy as np

from .._data.labels import make_object_array
from ..base import Dataset, PatternSet, Scorer, Scores, Statistic, StatisticTags
from ..miners._runner import get_display_name
from ..nulls._gaussian import GaussianNull
from ..nulls._unimodal.unimodal_null import UnimodalNull
from ._null_choice import is_builtin_null

# The attributes in which detectors store the scores of their training rows, each with the sign
# that makes outliers score high: LocalOutlierFactor's, the robust covariances' and PyOD's.
_SIGN_BY_ATTRIBUTE = {"negative_outlier_factor_": -1, "dist_": 1, "decision_scores_": 1}


class OutlierScore(Statistic):
    """The detector's score of each row that it was fitted to. A pattern is the row's label."""

    name = "outlier_score"
    tags = StatisticTags(
        requires_feature_names=False,
        requires_inlier_model=True,
        is_row_dependent=True,
        default_correction="max",
    )

    def is_applicable(self, patterns: PatternSet) -> bool:
        mined = patterns.mined
        # Density estimators have score_samples too, but no threshold.
        has_method = hasattr(mined, "score_samples") and hasattr(mined, "offset_")
        return has_method or _find_score_attribute(mined) is not None

    def score(self, patterns: PatternSet) -> Scores:
        mined = patterns.mined
        if name := _find_score_attribute(mined):
            values = _SIGN_BY_ATTRIBUTE[name] * np.asarray(getattr(mined, name), float)
        else:
            values = -np.asarray(mined.score_samples(patterns.copy_input()), float)
        row_count = patterns.data.container.shape[0]
        if values.shape != (row_count,):
            raise ValueError(
                f"{get_display_name(mined)} has outlier scores of shape {values.shape}, but X has "
                f"{row_count} rows. Select the rows of X before the test, not in the miner."
            )
        return Scores(values, partial(_get_row_labels, patterns.data))

    def make_scorer(self, observed: PatternSet) -> Scorer:
        _check_null(observed)
        _check_is_nonlinear(observed)
        return super().make_scorer(observed)


def _find_score_attribute(mined: Any) -> str | None:
    """Return the name of the attribute of `mined` that has a score for each row, or None."""
    return next(
        (name for name in _SIGN_BY_ATTRIBUTE if np.ndim(getattr(mined, name, 0)) == 1), None
    )


def _get_row_labels(data: Dataset) -> np.ndarray:
    return make_object_array(data.as_table().container.index.tolist())


def _check_null(observed: PatternSet) -> None:
    """Raise a ValueError if the null is one of skperm's that cannot test outliers."""
    null = observed.context.null
    if isinstance(null, UnimodalNull) or not is_builtin_null(null):
        return
    if observed.context.invariants.randomizes_y:
        reason = "it leaves X as it is"
    elif isinstance(null, GaussianNull):
        reason = "any skew or heavy tail would count as outliers"
    else:
        reason = "its samples have the extreme values of X, but not the shape of its inliers"
    raise ValueError(
        f"{type(null).__name__} cannot test the outliers of {get_display_name(observed.mined)}: "
        f"{reason}. Use UnimodalNull(), which draws rows like the inliers."
    )


def _check_is_nonlinear(observed: PatternSet) -> None:
    """Raise a ValueError if the detector is linear, and no earlier step adds columns to X."""
    if not hasattr(observed.mined, "coef_"):
        return
    column_count = observed.data.container.shape[1]
    if np.shape(observed.mined.coef_)[-1] <= column_count:
        raise ValueError(
            f"{get_display_name(observed.mined)} has coef_, so its score is linear: it ranks the "
            "rows along one direction, and not by their distance from the others. Give it a "
            f"kernel, as in make_pipeline(Nystroem(n_components={column_count + 100}), "
            "SGDOneClassSVM()), or use OneClassSVM(kernel='rbf')."
        )
