"""The cross-validated score of a model."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring

from ...base import (
    PatternSet,
    Scorer,
    Scores,
    StatisticTags,
)
from .._scorers import StatefulStatistic
from .folds import Folds


class CVScore(StatefulStatistic):
    """The mean score on held-out folds. The miner is not fitted to all rows of a resample."""

    name = "cv_score"
    tags = StatisticTags(uses_y=True, requires_miner_result=False, requires_feature_names=False)

    def __init__(self, cv: object, scoring: object) -> None:
        self.cv = cv
        self.scoring = scoring

    def is_applicable(self, patterns: PatternSet) -> bool:
        miner = patterns.context.miner.miner
        has_metric = hasattr(miner, "score") or self.scoring is not None
        return isinstance(miner, BaseEstimator) and has_metric

    def make_scorer(self, observed: PatternSet) -> Scorer:
        return _CVScorer(self, observed)


class _CVScorer(Scorer):
    statistic: CVScore

    def __init__(self, statistic: CVScore, observed: PatternSet) -> None:
        super().__init__(statistic, observed)
        self.folds = Folds(statistic.cv, observed.data, self.context)
        self.metric = check_scoring(self.context.miner.miner, statistic.scoring)

    def score_patterns(self, patterns: PatternSet) -> Scores:
        runner = self.context.miner
        scoring = self.statistic.scoring
        # A scoring function may read the names of the columns.
        X = runner.prepare_input(patterns.data, patterns.has_feature_names or callable(scoring))
        scores = [
            self.metric(fold.model, fold.X, fold.y, **fold.score_params)
            for fold in self.folds.fit_models(runner, X, patterns.data)
        ]
        if not scores:
            raise ValueError("cv gave no splits. A generator serves one fit only; pass a list.")
        if isinstance(scores[0], dict):
            raise ValueError("scoring must be one metric; got several.")
        if np.isnan(scores).any():
            raise ValueError(
                f"The score with scoring={scoring!r} is NaN in {np.isnan(scores).sum()} of "
                f"{len(scores)} folds, which may lack a class or have too few rows. Pass a cv with "
                "fewer folds, or another scoring."
            )
        return Scores.from_scalar(float(np.mean(scores)), self.statistic.name)
