"""The base class of the estimators that test a miner against a null."""

from collections.abc import Callable, Iterator

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import has_fit_parameter

from .._checks import check_auto_or_count, check_choice, check_count, check_real
from .._data.adapters.registry import count_rows
from .._data.alignment import align_rows
from .._data.fit_params import FitParams
from .._data.rows import is_per_row, unwrap
from .._estimator import is_predictor
from .._random import Seed, as_generator
from ..base import SIGNS_BY_ALTERNATIVE, Statistic
from ..nulls._base import BaseNull
from ..statistics._registry import check_statistic, supports_nan

type StatisticParameter = str | Callable[..., object] | Statistic


class BaseTest(MetaEstimatorMixin, BaseEstimator):
    """Validates the common parameters, and routes metadata to the miner, splitter and scorer."""

    miner: object
    null: BaseNull
    statistic: StatisticParameter
    n_resamples: int | str
    alpha: float
    alternative: str
    n_jobs: int | None
    random_state: Seed
    verbose: int | str

    def _check_parameters(self) -> None:
        if not isinstance(self.null, BaseNull):
            raise TypeError(f"null must be a null model, such as SwapNull(); got {self.null!r}.")
        check_statistic(self.statistic, self.miner)
        check_auto_or_count(self.n_resamples, "n_resamples")
        check_real(self.alpha, "alpha", 0, 1, "neither")
        check_choice(self.alternative, "alternative", SIGNS_BY_ALTERNATIVE)
        if isinstance(self.verbose, str):
            check_choice(self.verbose, "verbose", ("auto",))
        if self.n_jobs is not None and check_count(self.n_jobs, "n_jobs", -(2**31)) == 0:
            raise ValueError("n_jobs cannot be 0. Use None for one core, or -1 for all.")

    def treats_resamples_alike(self) -> bool:
        """Return whether the p-values are known to use every resample, regardless of its order."""
        return self.n_resamples != "auto" and isinstance(getattr(self, "correction", "max"), str)

    def get_cv_options(self) -> dict[str, object]:
        """Return the test's `cv` and `scoring`. An iterator of splits becomes a list."""
        cv = getattr(self, "cv", None)
        cv = list(cv) if isinstance(cv, Iterator) else cv
        return {"cv": cv, "scoring": getattr(self, "scoring", None)}

    def get_metadata_routing(self) -> MetadataRouter:
        """Route to the miner's ``fit``, and to the splitter and scorer of a cross-validation."""
        consumers = {"miner": (self.miner, "fit")}
        if self._uses_cv():
            consumers["splitter"] = (getattr(self, "cv", None), "split")
        if self._uses_cv() and self.statistic != "importance":
            scorer = check_scoring(self.miner, getattr(self, "scoring", None))
            consumers["scorer"] = (scorer, "score")
        router = MetadataRouter(owner=self)
        for name, (consumer, callee) in consumers.items():
            if hasattr(consumer, "get_metadata_routing"):
                mapping = MethodMapping()
                # score runs a new test on other data.
                for caller in ("fit", "fit_transform", "score"):
                    mapping.add(caller=caller, callee=callee)
                router.add(**{name: consumer}, method_mapping=mapping)
        return router

    def _uses_cv(self) -> bool:
        is_default = self.statistic in ("auto", "importance") and is_predictor(self.miner)
        return is_default or self.statistic == "cv_score"

    def _read_arguments(
        self, X: object, y: object, params: dict[str, object]
    ) -> tuple[object, object, FitParams]:
        """Return X unwrapped, and y and the routed `params` in the order of its rows."""
        X = unwrap(X)

        def align_value(name: str, value: object) -> object:
            return align_rows(value, X, name) if is_per_row(value, count_rows(X)) else value

        return X, align_rows(y, X, "y"), self._route_params(params).map_values(align_value)

    def _route_params(self, params: dict[str, object]) -> FitParams:
        """Return `params` by consumer. Without routing, only `groups` goes to the splitter."""
        if get_config()["enable_metadata_routing"]:
            # A Pipeline passes sample_weight=None to every step's score.
            params = {name: value for name, value in params.items() if value is not None}
            if not hasattr(self.miner, "get_metadata_routing"):
                return FitParams(params)
            routed = process_routing(self, "fit", **params)
            consumers = {"fit": "miner", "split": "splitter", "score": "scorer"}
            return FitParams(
                **{
                    method: dict(routed[name][method])
                    for method, name in consumers.items()
                    if params and name in routed
                }
            )
        if "groups" not in params or not self._uses_cv():
            return FitParams(params)
        # A search has a refit parameter, and splits by the groups itself.
        takes_groups = hasattr(self.miner, "refit") or has_fit_parameter(self.miner, "groups")
        fit = {name: value for name, value in params.items() if name != "groups" or takes_groups}
        return FitParams(fit, {"groups": params["groups"]})

    def _make_rng(self) -> np.random.Generator:
        return as_generator(
            self.null.random_state if self.random_state is None else self.random_state
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        parts = [part for part in (self.null, self.miner) if isinstance(part, BaseEstimator)]
        tags.input_tags.sparse = all(get_tags(part).input_tags.sparse for part in parts)
        tags.target_tags.required = (
            isinstance(self.null, BaseEstimator) and get_tags(self.null).target_tags.required
        )
        takes_nan = [get_tags(part).input_tags.allow_nan for part in parts]
        tags.input_tags.allow_nan = all(takes_nan) and (
            len(parts) == 2 or supports_nan(self.statistic)
        )
        return tags
