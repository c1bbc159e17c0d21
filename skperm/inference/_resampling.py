"""Fit a null to one data set, mine and score the data, and pass the resamples to consumers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import cached_property

import numpy as np

from .._data.fit_params import FitParams
from .._lazy import Lazy
from .._random import (
    clone_with_seed,
    draw_seed,
    draw_seeds,
    get_global_rng_states,
    seed_global_rngs,
)
from ..base import (
    Correction,
    CorrectionInput,
    CorrectionResult,
    Dataset,
    FitContext,
    PatternSet,
    PatternStability,
    Sampler,
    ScoreConsumer,
    ScoreOutput,
    Scorer,
    Scores,
)
from ..miners._runner import MinerRunner, has_y_parameter
from ..nulls._base import BaseNull
from ..nulls._chains.chain import HubSampler
from ..nulls._chains.star import StarSampler, choose_spacing
from ..statistics._registry import check_size, mine_observed, read_patterns, resolve_statistic
from ._base import BaseTest
from ._corrections import CORRECTIONS
from ._corrections.effects import Effects
from ._corrections.groups import Grouping
from ._corrections.marginal import GroupedMaxCorrection
from ._corrections.scales import ScaleEstimator
from ._corrections.sequential import EarlyStopping, compute_max_resamples
from ._diagnostics import check_edge_weights, check_preserves_symmetry
from ._job import ResampleJob
from ._parallel import run_resamples

# With more patterns than this, their names are built only on request.
_MAX_EAGERLY_NAMED = 2**12


class ResamplingRun:
    """One null fitted to one data set, with the observed patterns and their scores."""

    scores: Scores

    def __init__(
        self,
        test: BaseTest,
        null: BaseNull,
        X: object,
        y: object,
        fit_params: FitParams,
        rng: np.random.Generator,
    ) -> None:
        self.test = test
        self.rng = rng
        self.null = clone_with_seed(null, draw_seed(rng))
        if test.miner is None:
            check_size(test.statistic, X)
        if (groups := fit_params.split.get("groups")) is not None:
            self.null.adapt_to_groups(groups)
        miner = MinerRunner(test.miner, fit_params, X)
        self.context = FitContext(miner, None, test.alternative, test.alpha)
        if self.null.depends_on_statistic:
            with _add_exception_note(f"null {type(null).__name__}"):
                data = self.null.pack(X)._replace(y=deepcopy(y))
        else:
            self._fit_null(X, y)
            data = self.null.data_
        check_edge_weights(miner, data)
        data = data._replace(seed=draw_seed(rng), is_observed=True)
        with seed_global_rngs(data.seed):
            states = get_global_rng_states()
            self._score_observed(data, X, y)
            # Seeding takes longer than the fastest resamples, so it is done only where needed.
            self._used_globals = [
                name for name, state in get_global_rng_states().items() if state != states[name]
            ]
        if self.scores.name_patterns is not None:
            self.scores = self.scores._replace(name_patterns=Lazy(self.scores.get_patterns))
        if len(self.scores.values) <= _MAX_EAGERLY_NAMED:
            self.scores.get_patterns()
        self.n_resamples = (
            compute_max_resamples(test.alpha)
            if isinstance(test.n_resamples, str)
            else test.n_resamples
        )
        self._all_seeds = None
        if (permutations := self.context.permutations) is not None:
            self._all_seeds = permutations.enumerate_seeds(self.n_resamples, rng)
        if self._all_seeds is not None:
            self.n_resamples = len(self._all_seeds)

    def _fit_null(self, X: object, y: object) -> None:
        """Fit the null, add it to `context`, and adapt the miner's metadata to it."""
        with _add_exception_note(f"null {type(self.null).__name__}"):
            if y is not None and has_y_parameter(self.null.fit):
                self.null.fit(X, y)
            else:
                self.null.fit(X)
        self.context = replace(self.context, null=self.null)
        miner = self.context.miner
        invariants = self.null.invariants_
        if invariants.randomizes_y:
            permutations = invariants.permutations
            # Weights can only move with labels whose values recur in the resamples.
            if permutations is not None or invariants.target_type == "classes":
                assert invariants.strata is not None
                groups = None if permutations is None else permutations.groups
                miner.metadata = miner.metadata.attach_weights_to_labels(
                    self.null.data_.y, invariants.strata, groups
                )
                miner.may_use_y |= miner.metadata.fit_depends_on_labels
        elif miner.is_pairwise:
            check_preserves_symmetry(self.null, miner)

    def _score_observed(self, data: Dataset, X: object, y: object) -> None:
        """Mine `data`, choose the statistic, and set `observed`, `scorer` and `scores`."""
        test = self.test
        with _add_exception_note(f"miner {self.context.miner.name}"):
            result = mine_observed(test.statistic, data, self.context)
        self.observed = read_patterns(result, data, self.context)
        self.statistic = resolve_statistic(test.statistic, self.observed, **test.get_cv_options())
        if self.null.depends_on_statistic:
            self.null.adapt_to(self.statistic, self.observed)
            self._fit_null(X, y)
            self.observed = read_patterns(result, data, self.context)
        with _add_exception_note(f"statistic {self.statistic.name}"):
            self.scorer = self.statistic.make_scorer(self.observed)
            self.scores = self.scorer.validate_scores(self.scorer.score_patterns(self.observed))

    def make_correction_input(self, grouping: Grouping | None = None) -> CorrectionInput:
        rounding_error = 100 * float(np.finfo(self.scores.values.dtype).eps)
        return CorrectionInput(
            observed=self.scores,
            n_resamples=self.n_resamples,
            alpha=self.context.alpha,
            signs=self.context.signs,
            tie_tolerance=max(self.statistic.tags.tie_tolerance, rounding_error),
            decode_patterns=self.scorer.decode_patterns,
            default_correction=self.scorer.default_correction,
            reuses_miner_result=self.context.reuses_miner_result,
            can_move=self.null.invariants_.can_move,
            is_exhaustive=self._all_seeds is not None,
            pattern_groups=grouping,
        )

    def make_correction(
        self, correction: str | type[Correction], inputs: CorrectionInput
    ) -> tuple[str | type[Correction], Correction]:
        """Return the parameter `correction` with "auto" resolved, and its instance for `inputs`."""
        has_groups = inputs.pattern_groups is not None
        pattern_count = len(self.scores.values)
        is_mined = self.scores.stability is PatternStability.MINED
        is_auto = correction == "auto"
        if is_auto:
            is_max = pattern_count < 2 or is_mined or has_groups
            correction = "max" if is_max else inputs.default_correction
        if correction == "max" and has_groups:
            return correction, GroupedMaxCorrection(inputs)
        cls = CORRECTIONS[correction] if isinstance(correction, str) else correction
        if has_groups and not cls.supports_pattern_groups:
            raise ValueError(f"{cls.__name__} does not take pattern_groups.")
        if cls.requires_scales(inputs) and pattern_count and not is_mined:
            estimator = ScaleEstimator(inputs)
            self.feed_consumers([estimator], estimator.reference_count)
            inputs = replace(inputs, scales=estimator.compute_scales())
            if is_auto and inputs.scales is None:
                return self.make_correction("max", inputs)
        return correction, cls(inputs)

    def run_correction(self, correction: Correction) -> CorrectionResult:
        """Run the resamples, and return the result with the effects of any fixed patterns."""
        inputs = correction.inputs
        consumers: list[ScoreConsumer] = [correction]
        is_auto = isinstance(self.test.n_resamples, str)
        if is_auto and correction.supports_early_stopping and not inputs.is_exhaustive:
            consumers.append(EarlyStopping(correction))
        if self.scores.stability is PatternStability.MINED:
            self.feed_consumers(consumers)
            return correction.compute_result()
        effects = Effects(inputs, self.is_near_data)
        self.feed_consumers([*consumers, effects])
        result = correction.compute_result()
        return result._replace(columns=effects.compute_columns() | (result.columns or {}))

    def feed_consumers(self, consumers: Sequence[ScoreConsumer], reference_count: int = 0) -> None:
        """Score the test's resamples, or `reference_count` independent ones, for `consumers`."""
        sampler, seeds, star = self._plan
        scorer = self.scorer
        if not self.null.invariants_.can_move:
            scorer = _ConstantScorer(self.scorer, self.observed, self.scores)
        job = ResampleJob(
            self.null,
            sampler,
            scorer,
            max(consumer.required_output for consumer in consumers),
            [consumer.make_reducer() for consumer in consumers],
            self._used_globals,
            None if reference_count else star,
        )
        seeds = draw_seeds(self.rng, reference_count) if reference_count else seeds
        run_resamples(job, seeds, consumers, self.test.n_jobs, self.test.verbose)

    @property
    def is_near_data(self) -> np.ndarray:
        """Whether each resample may resemble the data. It counts in p-values, but in no moment."""
        _, seeds, star = self._plan
        return np.zeros(len(seeds), bool) if star is None else star.is_near_data

    @cached_property
    def _plan(self) -> tuple[Sampler, np.ndarray, StarSampler | None]:
        """The sampler, the seeds and, if sampling is serial, the star.

        They precede any reference resamples, so that every correction gets the same ones.
        """
        sampler = self.null.sampler(self.rng)
        if self._all_seeds is not None:
            return sampler, self._all_seeds, None
        seeds = draw_seeds(self.rng, self.n_resamples)
        # A p-value is exact only over a whole star, which rules out early stopping.
        is_allowed = self.test.treats_resamples_alike()
        if not (is_allowed and isinstance(sampler, HubSampler) and sampler.chain.is_serial):
            return sampler, seeds, None
        tail_count = (len(seeds) + 1) * self.context.alpha / len(self.context.signs)
        spacing = choose_spacing(sampler.n_steps, tail_count)
        if spacing >= sampler.n_steps:
            return sampler, seeds, None
        star = StarSampler(sampler, seeds, spacing, self.rng)
        return star.hub_sampler, seeds, star


class _ConstantScorer(Scorer):
    """Returns the observed scores, so that a random miner ties with itself on identical data."""

    def __init__(self, scorer: Scorer, observed: PatternSet, scores: Scores) -> None:
        super().__init__(scorer.statistic, observed)
        self.scores = Scores(scores.values, scores.name_patterns)

    def score_dataset(self, data: Dataset, output: ScoreOutput) -> Scores:
        return self.scores


@contextmanager
def _add_exception_note(component: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"The {component} raised this on the data, before any resample.")
        raise
