"""Tables of one result a row, as a LIMS or EFSA's SSD2 gives them."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from lotwatch.errors import quote
from lotwatch.profiles.reading import DecimalMark
from lotwatch.readers.blocks import Block
from lotwatch.readers.headers import IGNORE, Layout, analyte_of, mapped, name_and_unit
from lotwatch.readers.numbers import DecimalMarks, read_number, read_numbers
from lotwatch.readers.source import Reader
from lotwatch.records.measurements import BELOW, read_cell
from lotwatch.records.rows import Column, Fault, Rows

# A result type -> the limits that may bound it, in order of preference.
_BELOW = {
    **dict.fromkeys(
        ["lod", "<lod", "nd", "n.d", "u", "not detected", "cca", "ccb", "未检出"], ("lod", "loq")
    ),
    **dict.fromkeys(
        ["loq", "<loq", "lor", "<lor", "<", "<=", "≤", "lt", "left", "true", "yes"], ("loq", "lod")
    ),
}
_ABOVE = frozenset([">", ">=", "≥", "gt", "right"])
_MEASURED = frozenset(
    ["", "val", "value", "=", "bin", "j", "false", "no", "none", "measured", "numeric", "-"]
)
# Codes from EFSA's UNIT catalogue, and ways to write that there is no unit.
_UNIT_CODES = {"G050A": "µg/kg", "G061A": "mg/kg"} | dict.fromkeys(["-", "–", "/", "n/a", "N/A"], "")
_MOST_RESULTS = 2048


def last_sample_starts(block: Block, layout: Layout) -> int:
    """The row from which the results may belong with those of the next block."""
    if "id" not in layout.roles:
        return len(block)
    ids = block.texts(layout.roles["id"])
    start = len(ids) - 1
    while start and len(ids) - start < _MOST_RESULTS and (not ids[start] or ids[start - 1] == ids[start]):
        start -= 1
    return start if start and len(ids) - start < _MOST_RESULTS else len(block)


def _heading_texts(block: Block, layout: Layout) -> list[list[str]]:
    """A report may print these and the id only beside a sample's first result."""
    return [block.texts(at) for role, at in layout.roles.items() if role in ("date", "time", "lot")]


def products_named(block: Block, layout: Layout) -> list[str]:
    """A sample's later results are of the product that its first one names."""
    names = block.texts(layout.roles["product"])
    if all(names) or "id" not in layout.roles:
        return names
    names, described = list(names), _heading_texts(block, layout)
    named: dict[str, str] = {}
    sample = ""
    for row, given in enumerate(layout.texts(block, "id")):
        if given or any(texts[row] for texts in described):
            sample = given
        if sample:
            names[row] = named[sample] = names[row] or named.get(sample, "")
    return names


def group(block: Block, layout: Layout) -> tuple[list[int], np.ndarray]:
    """Each sample's first row, and each row's sample. An analyte that comes again starts another."""
    ids, revisions, analytes = (layout.texts(block, role) for role in ("id", "revision", "analyte"))
    described = _heading_texts(block, layout)
    firsts: list[int] = []
    owners: list[int] = []
    current: dict[tuple[str, str], tuple[int, set[str]]] = {}
    key = ("", "")
    for row, (given, revision, analyte) in enumerate(zip(ids, revisions, analytes, strict=True)):
        if given or any(texts[row] for texts in described):
            key = given, revision
        sample = current.get(key) if key[0] and row not in block.widths else None
        if sample is None or analyte in sample[1]:
            sample = len(firsts), set()
            firsts.append(row)
            if row not in block.widths:
                current[key] = sample
        sample[1].add(analyte)
        owners.append(sample[0])
    return firsts, np.array(owners)


class Samples(Block):
    """One row a sample, with the first cell that its results fill in each column."""

    def __init__(self, block: Block, firsts: list[int], owners: np.ndarray) -> None:
        self._block, self._firsts, self._owners = block, block.take(firsts), owners
        super().__init__(block.header, self._firsts.lines, self._firsts.widths)

    def texts(self, column: int) -> list[str]:
        texts = self._firsts.texts(column)
        if all(texts):
            return texts
        texts = list(texts)
        for owner, text in zip(self._owners.tolist(), self._block.texts(column), strict=True):
            texts[owner] = texts[owner] or text
        return texts

    def instants(self, column: int) -> tuple[np.ndarray, bool] | None:
        found = self._firsts.instants(column)
        return None if found is None or np.isnan(found[0]).any() else found


def add_results(
    rows: Rows, owners: np.ndarray, block: Block, layout: Layout, marks: DecimalMarks, reader: Reader
) -> None:
    mark = marks.of(block, layout.roles["value"])
    numbers, texts = read_numbers(block, layout.roles["value"], mark)
    cells: dict[int, Any] = dict(texts)
    _qualify(numbers, cells, block, layout, mark)
    heading_unit = name_and_unit(layout.header[layout.roles["value"]])[1]
    by_name: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, key in enumerate(zip(layout.texts(block, "analyte"), layout.texts(block, "unit"), strict=True)):
        by_name[key].append(row)
    for (given, unit), found in by_name.items():
        if not given:
            rows.faults += _unnamed(found, owners, numbers, cells, block, layout)
        elif (meant := mapped(given, reader.options)) != IGNORE:
            name, own_unit = analyte_of(meant, reader.options.profile)
            unit = reader.options.profile.reading.columns.get(unit) or _UNIT_CODES.get(unit, unit)
            at = np.array(found)[np.argsort(owners[found], kind="stable")]
            column = Column(name, numbers[at], unit or own_unit or heading_unit, rows=owners[at])
            column.cells = (
                {owners.item(row): cells[row] for row in at.tolist() if row in cells} if cells else {}
            )
            column.lines = dict(zip(owners[at].tolist(), block.lines[at].tolist(), strict=True))
            rows.columns.append(column)
            reader.explain(f"analyte {quote(given)}", name + (f" in {column.unit}" if column.unit else ""))


def _unnamed(
    found: list[int],
    owners: np.ndarray,
    numbers: np.ndarray,
    cells: dict[int, Any],
    block: Block,
    layout: Layout,
) -> Iterator[Fault]:
    for row in found:
        if row in cells or not math.isnan(numbers[row]):
            title = layout.title(layout.roles["analyte"])
            yield Fault(owners.item(row), title, "the result names no analyte", block.lines.item(row))


def _qualify(
    numbers: np.ndarray, cells: dict[int, Any], block: Block, layout: Layout, mark: DecimalMark | None
) -> None:
    """Rewrite each result that has a result type, limits or an uncertainty as one cell."""
    roles = ("qualifier", "outcome", "lod", "loq", "uncertainty")
    if not any(role in layout.roles for role in roles):
        return
    qualifiers, outcomes, lods, loqs, spreads = (layout.texts(block, role) for role in roles)
    relative = "uncertainty" in layout.roles and "%" in layout.header[layout.roles["uncertainty"]]
    for row, number in enumerate(numbers.tolist()):
        value: Any = cells.get(row, number)
        if value != value:
            value = outcomes[row] or None
        if not isinstance(value, float) or _result_type(qualifiers[row]) not in _MEASURED:
            limits = {"lod": read_number(lods[row], mark), "loq": read_number(loqs[row], mark)}
            value = _qualified(value, qualifiers[row], limits)
        elif spreads[row]:
            spread = read_number(spreads[row].strip("±% "), mark)
            if isinstance(spread, float) and spread >= 0:
                share = abs(value) / 100 if relative or "%" in spreads[row] else 1
                value = {"value": value, "uncertainty": float(f"{spread * share:.12g}")}
        if value is not None and not isinstance(value, float):
            numbers[row], cells[row] = math.nan, value


@lru_cache(maxsize=256)
def _result_type(qualifier: str) -> str:
    return unicodedata.normalize("NFKC", qualifier).casefold().replace("< ", "<").rstrip(".")


def _qualified(
    value: float | str | None, qualifier: str, limits: dict[str, float | str]
) -> float | str | None:
    kind = _result_type(qualifier)
    if isinstance(value, str):
        if not _is_unbounded(value):
            return value
        kind, value = kind if kind in _BELOW else "loq" if "q" in value.casefold() else "lod", None
    if kind in _BELOW:
        # The value beside "LOD" may be a stand-in such as 0 or half the limit. Beside "<", it is the bound.
        # So is one above the limits, which is no stand-in and must not shrink to them.
        bounds = [limit for name in _BELOW[kind] if isinstance(limit := limits[name], float) and limit > 0]
        if value and value > max([0] if kind in ("<", "<=", "≤", "lt") else bounds, default=0):
            return f"<{value!r}"
        return f"<{bounds[0]!r}" if bounds else "ND"
    if kind in _MEASURED:
        return value
    return f">{value!r}" if kind in _ABOVE else f"{qualifier}: {'' if value is None else value}"


def _is_unbounded(text: str) -> bool:
    try:
        result = read_cell(text)
    except ValueError:
        return False
    return result.kind == BELOW and math.isnan(result.value)
