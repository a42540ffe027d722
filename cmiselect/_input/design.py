"""The input that a user's estimator gets for some columns."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from cmiselect._core.data.matrix import Array
from cmiselect._core.data.sample import Columns, Sample

# The commonest levels of a category get a flag each.
MAX_FLAGS = 255


@dataclass(frozen=True)
class Design:
    """Numbers as they are and categories as flags, in an array or in a frame of some ``library``.

    With the user's own ``frame``, its columns are handed on untouched, at the sample's ``rows``.
    """

    names: list[str]
    takes_gaps: bool
    library: Any = None  # a narwhals implementation
    frame: Any = None
    rows: Array | None = None

    def __call__(self, sample: Sample, columns: Columns) -> Any:
        own = [j for j in columns if self.frame is not None and self._is_feature(j)]
        terms = [term for j in columns if j not in own for term in self._terms(sample, j)]
        if self.library is None:
            return np.column_stack([values for _, values in terms])
        if not own:
            return nw.from_dict(dict(terms), backend=self.library).to_native()
        frame = nw.maybe_reset_index(nw.from_native(self.frame)[:, own][self.rows])
        added = (nw.new_series(name, values, backend=self.library) for name, values in terms)
        return frame.with_columns(*added).to_native()

    def _is_feature(self, j: Any) -> bool:
        return isinstance(j, int) and j < len(self.names)

    def _terms(self, sample: Sample, j: Any) -> list[tuple[str, Array]]:
        """Infinities become the column's extremes; gaps become its median and a flag."""
        name, values = self.names[j] if self._is_feature(j) else f"derived {j}", sample.values(j)
        if sample.coded(j).levels is not None:
            levels = range(min(int(values.max()) + 1, MAX_FLAGS))
            return [(f"{name} level {level}", (values == level).astype(float)) for level in levels]
        if np.isfinite(values).all():
            return [(name, values)]
        finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.array([-1.0, 1.0])
        values, gaps = np.clip(values, finite.min(), finite.max()), np.isnan(values)
        if self.takes_gaps or not gaps.any():
            return [(name, values)]
        return [(name, np.where(gaps, np.median(finite), values)), (f"{name} missing", 1.0 * gaps)]
