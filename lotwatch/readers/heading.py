"""Finds a table's header among the titles, group names and units around it."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lotwatch.readers import dates
from lotwatch.readers.dialects import Record
from lotwatch.readers.headers import heads_results, is_known, name_and_unit, point_of, role_of
from lotwatch.readers.numbers import is_number, is_result, read_positions
from lotwatch.readers.source import Reader
from lotwatch.records.messages import DESCRIPTORS
from lotwatch.records.names import squash
from lotwatch.records.units import is_unit

ROWS_LOOKED_AT = 100

_CELLS_LOOKED_AT = 60
_NO_UNIT = re.compile(r"[-–—/]*|units?|einheit|单位", re.IGNORECASE)


class Heading(NamedTuple):
    header: tuple[str, ...]
    line: int
    last_line: int  # The rows of samples come after this.
    known: int  # How many of its names are known ones.
    facts: tuple[tuple[str, str], ...]  # Such as ("Sample", "T-9"), above the results of a single sample.


def filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def tidy(records: list[Record]) -> list[Record]:
    """The first records that are not blank, with their cells stripped."""
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in records[: 10 * ROWS_LOOKED_AT])
    return [record for record in stripped if any(record[1])][:ROWS_LOOKED_AT]


def find_heading(records: list[Record], reader: Reader) -> Heading | None:
    """Of the rows of names above the first row of values, the one with most known names, then most names."""
    counts = sorted(filled(cells) for _, cells in records)
    narrowest = min(counts[len(counts) * 3 // 4] // 2 + 1, 3) if counts else 0
    ranked: list[tuple[int, int, int]] = []
    for at, (_, cells) in enumerate(records):
        known = count_known(cells, reader)
        if (filled(cells) + _has_blank_corner(cells) < narrowest and known < 2) or _is_remark(
            cells, known, counts[-1]
        ):
            continue
        if known > 1 or _could_be_names(cells):
            ranked.append((known, filled(cells), -at))
        elif (
            ranked and 2 * filled(cells) >= max(ranked)[1] and 2 * max(ranked)[1] >= counts[len(counts) // 2]
        ):
            break
        if known > 1 and _is_above_values(records, at, reader):
            break
    if not ranked:
        return None
    known, _, at = max(ranked)
    return _completed(records, -at, known, reader)


def count_known(cells: list[str], reader: Reader) -> int:
    looked_at = (
        cells if len(cells) <= 2 * _CELLS_LOOKED_AT else cells[:_CELLS_LOOKED_AT] + cells[-_CELLS_LOOKED_AT:]
    )
    if any(map(_is_value, looked_at)) and not _heads_a_spectrum(cells):
        return 0
    return len({cell for cell in looked_at if is_known(cell, reader.options)})


def _has_blank_corner(cells: list[str]) -> bool:
    """As above a column of row numbers."""
    return not cells[0] and all(cells[1:])


def _is_above_values(records: list[Record], at: int, reader: Reader) -> bool:
    below = records[at + 1][1] if at + 1 < len(records) else []
    if any(map(_is_value, below[:_CELLS_LOOKED_AT])):
        return not _heads_a_spectrum(below)
    # "positive" and "ND" are results too, where they stand under an analyte.
    pairs = zip(records[at][1], below[:_CELLS_LOOKED_AT], strict=False)
    worded = any(cell and is_result(cell) and heads_results(name, reader.options) for name, cell in pairs)
    return worded and count_known(below, reader) < 2


def _is_remark(cells: list[str], known: int, widest: int) -> bool:
    narrow = filled(cells) < widest or widest <= 2
    return bool(
        narrow
        and known < 2
        and cells[0]
        and (cells[0][-1] in ":：" or re.match(r"[#;]+ ?\w|sep=|```", cells[0]))
    )


def _is_value(cell: str) -> bool:
    return any(map(str.isdigit, cell[:8])) and bool(is_result(cell) or dates.is_date(cell))


def _could_be_names(cells: list[str]) -> bool:
    return _heads_a_spectrum(cells) or not any(map(_is_value, cells[: 2 * _CELLS_LOOKED_AT]))


def _heads_a_spectrum(cells: list[str]) -> bool:
    """Whether the numbers in this row can be positions on an axis, and not a sample's results."""
    values = [cell for cell in cells[: 4 * _CELLS_LOOKED_AT] if _is_value(cell)]
    points = [point for cell in values if (point := point_of(cell))]
    if len(values) < 2 or len(points) < len(values) or len(set(values)) <= 0.9 * len(values):
        return False
    if any(role_of(cell) for cell in cells[:8] + cells[-8:]):
        return True
    positions = read_positions([number for number, _ in points])
    steps = np.diff(positions)
    ordered = max(np.mean(steps > 0), np.mean(steps < 0)) > 0.9
    return bool((steps == 1).all() or (ordered and (len(steps) > 20 or positions.min() >= 100)))


def _completed(records: list[Record], at: int, known: int, reader: Reader) -> Heading:
    line, header = records[at]
    last_line = line
    if at and len(above := records[at - 1][1]) == len(header) and filled(above) > 1:
        # A name in cells merged downwards stands in the upper row.
        header = [
            own or (upper if is_known(upper, reader.options) else "")
            for own, upper in zip(header, above, strict=True)
        ]
    if at + 1 < len(records) and (units := units_in(records[at + 1][1], header)) is not None:
        header = [with_unit(name, units.get(column)) for column, name in enumerate(header)]
        last_line = records[at + 1][0]
    return Heading(tuple(header), line, last_line, known, _facts(records[:at], header))


def _facts(above: list[Record], header: list[str]) -> tuple[tuple[str, str], ...]:
    """Above a table of several samples, a date is more likely that of the export."""
    own = {role_of(name) or role_of(name, "result") for name in header}
    pairs = (pair for _, cells in above for pair in pairwise([one for cell in cells for one in _parts(cell)]))
    facts = {role_of(name): (name, text) for name, text in pairs if not role_of(text)}
    wanted = [role for role in ("id", "date", "time", *DESCRIPTORS) if role in facts and role not in own]
    return tuple(facts[role] for role in wanted) if "analyte" in own and "id" in wanted else ()


def _parts(cell: str) -> list[str]:
    return list(filter(None, re.split(r"(?<=\D)[:：]\s*", cell, maxsplit=1)))


def with_unit(name: str, unit: str | None) -> str:
    return f"{name} ({unit})" if unit and not role_of(name) and not name_and_unit(name)[1] else name


def units_in(cells: list[str], header: list[str]) -> dict[int, str] | None:
    """The units by column, if this is a row of them and not a sample."""
    bare = [cell.strip("()[] ") for cell in cells[: len(header)]]
    units = {at: cell for at, cell in enumerate(bare) if not _NO_UNIT.fullmatch(cell)}
    if any(role_of(header[at]) == "id" or role_of(header[at], "result") == "analyte" for at in units):
        return None
    if any(is_result(unit) and not is_unit(unit) for unit in units.values()):
        return None
    telling = [
        unit
        for unit in units.values()
        if is_unit(unit) and not is_number(unit) and (len(unit) > 1 or not squash(unit))
    ]
    blank_id = any(role_of(name) == "id" and not cell for name, cell in zip(header, cells, strict=False))
    nameless = blank_id and all(len(unit) <= len("a.u.") for unit in units.values())
    return units if telling or nameless or (not units and len(set(cells)) > 1) else None
