"""The null model for real matrices that keeps the slopes and moments of rows and columns."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from ..._checks import check_auto_or_count, check_choice, check_real
from ..._data.adapters.tables import read_matrix
from ..._random import Seed
from ...base import Dataset
from .._chains.centering import center_constraints
from .._chains.chain import ChainNull
from .exchange_chain import ExchangeChain
from .matrix_chain import MatrixChain
from .moment_penalty import PRESERVED_STATISTICS
from .moments import Moments
from .rectangle_chains import BinnedChain, MaskChain, RotationChain

_CHAINS: dict[str, type[MatrixChain]] = {
    "exchange": ExchangeChain,
    "rotation": RotationChain,
    "mask": MaskChain,
    "discretized": BinnedChain,
}
_N_TRIAL_SAMPLES = 16


class MeanVarNull(ChainNull):
    """Random real matrices whose rows and columns approximately keep their moments.

    Where the column means clearly differ, each row keeps its slope on them, and the same holds
    for columns. Each row and column also keeps the first four moments of its residuals. NaN cells
    and the cells of constant rows and columns are fixed.

    Parameters
    ----------
    method : {"exchange", "rotation", "mask", "discretized"}, default="exchange"
        "exchange" swaps two cells of a row or a column, and is the fastest. "rotation"
        rotates the four corners of a rectangle. "mask" adds to one diagonal of a rectangle what
        it subtracts from the other, within the data's range; it alone creates new values.
        "discretized" rotates only rectangles whose opposite corners fall in the same bin.
    tolerance : float, default=0.5
        How far a slope or a moment may deviate in one sample, in its own standard errors. Its
        mean over many samples is its value in the data.
    n_bins : "auto" or int, default="auto"
        For "discretized" only: the number of equal-frequency bins. "auto" is 2 to 8.
    n_steps : "auto" or int, default="auto"
        The steps that each sample takes. A step makes one proposal a cell, or about two for
        "exchange".
    random_state : int, Generator, RandomState or None, default=None
        Seeds the stream that :meth:`sample` continues.

    Attributes
    ----------
    errors_ : DataFrame
        For the "row mean", "row slope", "row variance", "row skewness" and "row kurtosis" of
        trial samples, and the same for columns: the "mean" and the root mean square ("rms")
        error, in standard errors. The moments are those of the residuals.
    acceptance_rate_ : float
        The fraction of proposals that were accepted.
    n_steps_ : int
    convergence_ : DataFrame
        The mean squared change of a cell, in variances ("distance"), against "steps".

    References
    ----------
    Ojala, Vuokko, Kallio, Haiminen and Mannila, "Randomization of real-valued matrices for
    assessing the significance of data mining results". :doc:`methods` lists the departures.

    Examples
    --------
    >>> import numpy as np
    >>> from skperm import MeanVarNull
    >>> X = np.random.default_rng(0).normal(size=(30, 20)) + np.arange(20)
    >>> samples = MeanVarNull(random_state=0).fit(X).sample(100)
    >>> np.allclose(np.mean(samples, axis=(0, 1)), X.mean(axis=0), atol=0.1)
    True
    """

    _chain: MatrixChain

    def __init__(
        self,
        method: str = "exchange",
        tolerance: float = 0.5,
        n_bins: int | str = "auto",
        *,
        n_steps: int | str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.method = method
        self.tolerance = tolerance
        self.n_bins = n_bins
        self.n_steps = n_steps
        self.random_state = random_state

    def pack(self, X: Any) -> Dataset:
        container, packed = read_matrix(X, allow_nan=True)
        return Dataset(packed, container)

    def _build_chain(self) -> MatrixChain:
        check_choice(self.method, "method", _CHAINS)
        tolerance = check_real(self.tolerance, "tolerance", 0, np.inf, "neither")
        n_bins = check_auto_or_count(self.n_bins, "n_bins")
        moments = Moments(self.data_.packed)
        options = (n_bins,) if self.method == "discretized" else ()
        chain = _CHAINS[self.method](moments, tolerance, *options)
        if chain.can_move:
            center_constraints(chain, round_steps=chain.round_steps, warmup_fraction=0.05)
        return chain

    def prepare(self) -> None:
        super().prepare()
        chain = self._chain
        moments = self._chain.moments
        chain_state = chain.start(0)
        counts = np.zeros(2)
        errors = []
        stride = min(self.n_steps_, int(self.convergence_["steps"].max()))
        for seed in range(_N_TRIAL_SAMPLES):
            chain.run(chain_state, seed, 0, stride)
            counts += chain.move(chain_state, seed, stride, stride + 1) if chain.can_move else 0
            errors.append(chain.compute_row_and_column_errors(chain_state))
        self.acceptance_rate_ = float(counts[0] / max(counts[1], 1))
        errors_by_name = {
            f"{axis_name} {moment}": np.array(errors)[
                :, moments.is_data_row == (axis_name == "row"), index
            ]
            for axis_name in ("row", "column")
            for index, moment in enumerate(PRESERVED_STATISTICS)
        }
        rows = [(values.mean(), np.sqrt(np.mean(values**2))) for values in errors_by_name.values()]
        self.errors_ = pd.DataFrame(rows, list(errors_by_name), ["mean", "rms"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
