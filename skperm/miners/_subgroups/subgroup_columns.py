"""Subgroups as boolean columns, alone or after the columns of X."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ..._data.adapters.foreign import as_foreign
from ..._data.adapters.tables import MAX_DENSE_CELLS
from ..._data.labels import make_object_array
from ...base import PatternTransformer
from .conditions import read_frame
from .subgroup_search import SubgroupTable


@dataclass(frozen=True)
class SubgroupColumns(PatternTransformer):
    """A column for each subgroup that `get_patterns` returns, after X's own if `passthrough`."""

    get_patterns: Callable[[], np.ndarray]
    column_names: Sequence[Hashable]
    passthrough: bool

    def transform(self, X: Any) -> Any:
        frame = read_frame(X)
        patterns = self.get_patterns().tolist()
        if len(patterns) * frame.layout.shape[0] > MAX_DENSE_CELLS:
            raise ValueError(
                f"{len(patterns):,} subgroups in {frame.layout.shape[0]:,} rows exceed the limit "
                f"of {MAX_DENSE_CELLS:,} cells. Lower max_len, or transform with "
                "SignificanceWrapper(SubgroupMiner(), LabelNull()), which keeps the significant "
                "subgroups."
            )
        table = SubgroupTable.from_patterns(patterns, frame, self.column_names)
        masks = table.match_rows(slice(None))
        return self._append_columns(X, masks) if self.passthrough else masks.T

    def _append_columns(self, X: Any, masks: np.ndarray) -> Any:
        """Return X followed by a column for each of `masks`. A frame keeps its type and dtypes."""
        names = [str(pattern) for pattern in self.get_patterns()]
        if isinstance(X, pd.DataFrame):
            added = pd.DataFrame(masks.T, X.index, names)
            return pd.concat([X.rename(columns=str), added], axis=1)
        if (table := as_foreign(X)) is not None:
            pairs = zip(names, masks, strict=True)
            series = [nw.new_series(*pair, backend=table.implementation) for pair in pairs]
            return table.select(nw.all(), *series).to_native()
        array = np.asarray(X)
        return np.hstack([array if array.dtype.kind in "biuf" else np.array(X, object), masks.T])

    def get_feature_names(self, input_names: Sequence[str]) -> np.ndarray:
        renamed = dict(zip(self.column_names, input_names, strict=True))
        names = [
            " & ".join(each.format_text(renamed[each.column]) for each in pattern.conditions)
            for pattern in self.get_patterns()
        ]
        return make_object_array([*input_names, *names] if self.passthrough else names)
