"""Bring the state of a splitter from an earlier release up to date."""

from typing import Any

from cmiselect._input.binning.storage import stored_as

# Up to version 0.2, the weight of evidence added this many rows to each class in each bin.
OLD_SMOOTHING = 0.5


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """The state in the current format. The splitter transforms as it did when it was stored."""
    if "special_values" in state:
        return state
    state = state | {"special_values": None, "cuts": None, "pos_label": None}
    if "_binnings" not in state:
        return state
    del state["thresholds_"]
    sums = state["_binnings"][0]["sums"]
    return state | {
        "_binnings": [_migrated(binning) for binning in state["_binnings"]],
        "_event": 1,
        "_unit": 1.0,
        "_smoothing": OLD_SMOOTHING,
        "n_samples_": round(float(sums[0].sum() if state["classes_"] is None else sums.sum())),
    }


def _migrated(binning: dict[str, Any]) -> dict[str, Any]:
    """How dates and numbers were written as text was not recorded, nor whether dates had a zone."""
    form = "typed" if binning["kind"] == "number" and binning["spelling"] is None else None
    if binning["kind"] == "category":
        form = "text" if any(isinstance(level, str) for level in binning["levels"]) else "typed"
    return binning | {"specials": binning["thresholds"][:0], "storage": stored_as(form)}
