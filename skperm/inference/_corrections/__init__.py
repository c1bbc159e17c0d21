"""The corrections that :class:`SignificanceWrapper` knows by name."""

from ...base import Correction
from .counts import CountCorrection
from .fdr import FDRCorrection
from .marginal import ConditionalCorrection, ThresholdCorrection
from .maximum import MaxCorrection, OrderedCorrection, StepDownCorrection, StudentizedCorrection

CORRECTIONS: dict[str, type[Correction]] = {
    "max": MaxCorrection,
    "stepdown": StepDownCorrection,
    "studentized": StudentizedCorrection,
    "counts": CountCorrection,
    "ordered": OrderedCorrection,
    "fdr": FDRCorrection,
    "threshold": ThresholdCorrection,
    "conditional": ConditionalCorrection,
}
