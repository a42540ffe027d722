"""The report on a selection, as a page of plain text."""

import textwrap

import numpy as np

from cmiselect._core.data.matrix import Array

INCLUDED, ADDS, UNPROVED = "always kept", "adds information", "kept without proof"
UNSURE = "related without proof"
MISSED, REDUNDANT, COPY = "would add information", "redundant", "copy"
WEAK, UNRELATED, CONSTANT = "adds too little", "unrelated", "constant or identifier"

# The sections for dropped features. Those that say nothing of the label are only listed.
TABLES = {
    (MISSED,): "Dropped, although they would add information",
    (
        REDUNDANT,
        COPY,
    ): "Dropped, because kept features say the same, or so nearly that no more is proved",
    (UNSURE,): "Dropped, although they seem to predict, as too few rows are independent",
    (WEAK,): "Dropped, because they add too little to the kept features",
}
LISTS = {UNRELATED: "No relation to the label was found", CONSTANT: "Constants and identifiers"}
WIDTH, MAX_ROWS, LONGEST_NAME = 100, 20, 44


def write(
    features: dict[str, Array], substitutes: dict[str, Array], leaks: list[str], n: int
) -> str:
    """The page."""
    kept, reason = features["kept"], features["reason"]
    resampled = not np.isnan(features["frequency"]).all()
    intro = (
        f"{kept.sum():,} of {len(kept):,} features were kept, judged on {n:,} rows. Gains are in "
        'nats of information about the label: "adds" is given the other kept features, as is the '
        'p-value, and "alone" is without them.'
    )
    parts = [
        _fill(intro + resampled * ' "Picked" is the share of resamples that kept the feature.')
    ]
    if leaks:
        warning = "all but determines the label. Check that it is known before the label is."
        parts.append(
            _fill(f"Possible leak: {'each of ' * (len(leaks) > 1)}{_names(leaks)} {warning}")
        )

    def table(title: str, rows: Array, last: str, notes: Array) -> None:
        rows = rows[
            np.argsort(-np.maximum(features["gain"], features["gain_alone"])[rows], kind="stable")
        ]
        shown = rows if title == "Kept" else rows[:MAX_ROWS]
        columns = {
            "feature": [shorten(name) for name in features["feature"][shown]],
            "adds": [_gain(gain) for gain in features["gain"][shown]],
            "p-value": [_pvalue(pvalue) for pvalue in features["pvalue"][shown]],
            "alone": [_gain(gain) for gain in features["gain_alone"][shown]],
        }
        if resampled:
            columns["picked"] = [f"{share:.0%}" for share in features["frequency"][shown]]
        columns[last] = notes[shown].tolist()
        more = f"\n  and {len(rows) - len(shown):,} more" * (len(rows) > len(shown))
        if len(rows):
            parts.append(f"{title}\n{_table(columns, ['feature', last])}{more}")

    table("Kept", np.flatnonzero(kept), "reason", reason)
    if len(substitutes["feature"]):
        pairs = zip(substitutes["gain_lost"], substitutes["gain_lost_se"], strict=True)
        columns = {
            "in place of": [shorten(name) for name in substitutes["feature"]],
            "use": [shorten(name) for name in substitutes["substitute"]],
            "gain lost": [f"{_gain(lost)} ± {se:.4f}" for lost, se in pairs],
        }
        parts.append(f"Substitutes\n{_table(columns, ['in place of', 'use'])}")
    explained = np.array([_names(names, 3) for names in features["explained_by"]], dtype=object)
    for reasons, title in TABLES.items():
        last = "explained by" if REDUNDANT in reasons else ""
        table(title, np.flatnonzero(np.isin(reason, reasons)), last, explained)
    for own, title in LISTS.items():
        if names := features["feature"][reason == own].tolist():
            parts.append(f"{title}\n{_fill(_names(names), '  ')}")
    return "\n\n".join(parts)


def _table(columns: dict[str, list[str]], left: list[str]) -> str:
    cells = []
    for head, column in columns.items():
        width = max(map(len, [head, *column]))
        cells.append(
            [(str.ljust if head in left else str.rjust)(c, width) for c in (head, *column)]
        )
    return "\n".join(f"  {'  '.join(row)}".rstrip() for row in zip(*cells, strict=True))


def _names(names: list[str], most: int = MAX_ROWS) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shorten, names[:most])) + more


def shorten(name: str) -> str:
    """Names often differ only at their ends, so a long one loses its middle."""
    name, half = " ".join(name.split()), LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def _gain(value: float) -> str:
    return f"{round(value, 4) + 0.0:.4f}"


def _pvalue(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def _fill(text: str, indent: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=indent, subsequent_indent=indent)
