"""The contracts between the parts of a test. :doc:`architecture` shows how to implement them."""

from .._data.adapters.containers import Container, TableContainer
from .._data.adapters.registry import ContainerAdapter, register_adapter
from .._data.entries import Entries
from ._correction import Correction, CorrectionInput, CorrectionResult, Scales, ScoreConsumer
from ._dataset import Dataset, Invariants, Sampler, SerialSampler
from ._patterns import SIGNS_BY_ALTERNATIVE as SIGNS_BY_ALTERNATIVE
from ._patterns import FitContext, PatternSet, PatternTransformer
from ._scores import Columns as Columns
from ._scores import PatternStability, ScoreOutput, Scores
from ._statistic import MinerError as MinerError
from ._statistic import Scorer, Statistic, StatisticTags

__all__ = [
    "Container",
    "ContainerAdapter",
    "Correction",
    "CorrectionInput",
    "CorrectionResult",
    "Dataset",
    "Entries",
    "FitContext",
    "Invariants",
    "PatternSet",
    "PatternStability",
    "PatternTransformer",
    "Sampler",
    "Scales",
    "ScoreConsumer",
    "ScoreOutput",
    "Scorer",
    "Scores",
    "SerialSampler",
    "Statistic",
    "StatisticTags",
    "TableContainer",
    "register_adapter",
]
