"""The statistic for the sources of independent component analysis."""

import numpy as np

from ...base import PatternSet
from ...nulls._base import BaseNull
from ...nulls._gaussian import GaussianNull
from .._null_choice import is_builtin_null
from .base import ComponentStatistic, get_components
from .subspace import Residuals

_ODD_WEIGHT = 36 / (8 * np.sqrt(3) - 9)
_EVEN_WEIGHT = 24 / (16 * np.sqrt(3) - 27)


class Negentropy(ComponentStatistic):
    """How far each source is from a Gaussian, in nats, by Hyvärinen's approximation.

    Its odd term measures skew, and its even term heavy or light tails.
    """

    name = "negentropy"

    def is_applicable(self, patterns: PatternSet) -> bool:
        return hasattr(patterns.mined, "mixing_") and hasattr(patterns.mined, "components_")

    def find_null_mismatch(self, patterns: PatternSet, null: BaseNull) -> str | None:
        if isinstance(null, GaussianNull) or not is_builtin_null(null):
            return None
        return (
            "a source is real if it is not Gaussian, and the samples of that null are not Gaussian "
            "either. Use GaussianNull()."
        )

    def compute_scores(self, patterns: PatternSet) -> np.ndarray:
        residuals = Residuals(patterns.input.numbers() @ get_components(patterns.mined).T)
        sources = residuals.values * (residuals.inverse_norms * np.sqrt(len(residuals.values)))
        kernels = np.exp(-(sources**2) / 2)
        odd = np.mean(sources * kernels, axis=0)
        even = kernels.mean(axis=0) - np.sqrt(0.5)
        return np.where(residuals.norms > 0, _ODD_WEIGHT * odd**2 + _EVEN_WEIGHT * even**2, 0)

    def compute_loadings(self, patterns: PatternSet) -> np.ndarray:
        inverse_norms = Residuals(patterns.input.numbers()).inverse_norms
        return np.asarray(patterns.mined.mixing_).T * inverse_norms
