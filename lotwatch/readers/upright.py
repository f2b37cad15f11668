"""Tables with one column a sample, among them FOSS pin exports and two-column spectra."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest

import numpy as np

from lotwatch.readers.blocks import Block, TextBlock
from lotwatch.readers.dialects import Record
from lotwatch.readers.grids import Piece
from lotwatch.readers.headers import heads_results, is_known, is_known_analyte, listed, mapped, role_of
from lotwatch.readers.heading import with_unit
from lotwatch.readers.ids import Repeats, id_from_name
from lotwatch.readers.limits import MOST_WHOLE_CELLS
from lotwatch.readers.numbers import is_number, is_result, read_positions
from lotwatch.readers.source import Reader
from lotwatch.readers.spectra import scale_named
from lotwatch.readers.tables import Table
from lotwatch.records.rows import Rows

_AXIS_WORDS = {
    "pins": re.compile(r"\bpins?\b", re.IGNORECASE),
    "nm": re.compile(r"\bnm\b|nanomet|wavelength|wellenlänge|波长", re.IGNORECASE),
    "cm-1": re.compile(r"wave ?number|cm\^?[-⁻][1¹]|1/cm|wellenzahl|波数|raman shift", re.IGNORECASE),
}
_AXIS_TITLE = re.compile(r"(?:wave ?numbers?|wavelengths?|pin number)(?: ?[(\[].{1,8}[)\]])?", re.IGNORECASE)
_SUFFIXES = {"pins": "pin {}", "nm": "{} nm", "cm-1": "{} cm-1", None: "{}"}
_FEWEST_UNNAMED_POINTS = 20
_LOWEST_POSITION = 100


def is_upright(head: list[Record], reader: Reader) -> bool:
    rows = _axis_first([cells for _, cells in head], reader)
    return _axis_start(rows, reader) is not None or _lists_analytes(rows, reader)


def read(head: list[Record], pieces: Iterable[Piece], reader: Reader, place: str) -> Iterator[list[Rows]]:
    reader.explain("layout", "one sample a column")
    if reader.options.growing:
        raise reader.error("it has one sample a column, and is still being written")
    rows = _axis_first([cells for _, cells in _whole(pieces, reader)], reader)
    start = _axis_start(rows[: len(head)], reader)
    named = _analyte_rows(rows, reader) if start is None else _spectrum_rows(rows, start, reader)
    block = _turned(named, reader)
    table = Table(reader, lambda: [block], place)
    for chunk in table.chunks():
        for part in chunk:
            part.field_word = "row"
        yield chunk


def _whole(pieces: Iterable[Piece], reader: Reader) -> list[Record]:
    records: list[Record] = []
    widest = 0
    for piece in pieces:
        stripped = ((line, list(map(str.strip, cells))) for line, cells in piece.records())
        records += (new := [record for record in stripped if any(record[1])])
        widest = max([widest, *(len(cells) for _, cells in new)])
        if widest * len(records) > MOST_WHOLE_CELLS:
            raise reader.error(
                f"a table of one sample a column has at most {MOST_WHOLE_CELLS:,} cells; split it"
            )
    return records


def _axis_first(rows: list[list[str]], reader: Reader) -> list[list[str]]:
    """With the axis in front, where it was further right. A column of row numbers is dropped."""
    header = rows[0] if rows else []
    at = next((at for at, cell in enumerate(header) if _AXIS_TITLE.fullmatch(cell)), 0)
    if not at or any(is_known(cell, reader.options) for cell in header):
        return rows
    return [[*cells[at : at + 1], *cells[not header[0] : at], *cells[at + 1 :]] or [""] for cells in rows]


def _title_rows(above: list[list[str]]) -> list[list[str]]:
    """The row above the axis, and the one before it if that is only a row of units."""
    units = len(above) > 1 and len(set(above[-1][1:])) == 1 and not _is_setting(above[-2])
    units = (
        units
        and (scale_named(above[-1][1]) or not above[-1][1].strip("-"))
        and len(above[-2]) == len(above[-1])
    )
    return [cells for cells in above[-2 if units else -1 :] if not _is_setting(cells)]


def _is_setting(cells: list[str]) -> bool:
    """Such as "Laser wavelength,785", which says nothing of the axis."""
    return len(cells) == 2 and is_number(cells[1]) and not _AXIS_TITLE.fullmatch(cells[0])


def _axis_named(above: list[list[str]]) -> str | None:
    titles = [cells[0] for cells in reversed(_title_rows(above))]
    return next(
        (unit for title in titles for unit, words in _AXIS_WORDS.items() if words.search(title)), None
    )


def _axis_start(rows: list[list[str]], reader: Reader) -> int | None:
    """The row at which the first column becomes a spectrum's axis, if it does."""
    start = next((at for at, cells in enumerate(rows) if is_number(cells[0]) and len(cells) > 1), None)
    if start is None:
        return None
    positions = read_positions([cells[0] for cells in rows[start:]])
    steps = np.diff(positions[~np.isnan(positions)])
    if not len(steps) or max(np.mean(steps > 0), np.mean(steps < 0)) < 0.9:
        return None
    above = rows[:start]
    if _axis_named(above) or (not above and sum(map(bool, rows[0])) == 2):
        return start
    even = len(steps) >= _FEWEST_UNNAMED_POINTS and np.ptp(steps) <= 0.5 * abs(np.median(steps))
    if not even or np.nanmin(positions) < _LOWEST_POSITION:
        return None
    # Sample numbers, days and seconds rise evenly too.
    header = above[-1] if above else [""]
    counts = abs(np.median(steps)) == 1 and len(header) > 1 and reader.options.axis is None
    known = any(is_known(cell, reader.options) for cell in header[1:] if not scale_named(cell))
    role = role_of(mapped(header[0], reader.options))
    fits = role in (None, "id") if (positions % 1).any() else header[0].casefold() in ("", "x")
    return start if fits and not known and not counts else None


def _lists_analytes(rows: list[list[str]], reader: Reader) -> bool:
    """Whether the names that a header would have run down the first column instead."""
    options = reader.options

    def is_analyte(cell: str) -> bool:
        return is_known_analyte(mapped(cell, options), options.profile)

    named = [cells for cells in rows if is_analyte(cells[0]) and any(map(is_result, cells[1:9]))]
    if not named or len({cells[0] for cells in named}) < len(named):
        return False
    across = [cell for cells in rows[: rows.index(named[0])] for cell in cells[1:60]]
    return not any(heads_results(cell, options) for cell in across)


def _analyte_rows(rows: list[list[str]], reader: Reader) -> list[list[str]]:
    rows = [cells for cells in rows if any(cells[1:])]
    if role_of(rows[0][1], "result") == "unit":
        rows = [[with_unit(cells[0], cells[1].strip("-")), "", *cells[2:]] for cells in rows]
        rows[0][0] = "id"
    has_id = any(role_of(cells[0]) == "id" for cells in rows)
    if not has_id and (not rows[0][0] or role_of(rows[0][0], "result") == "analyte"):
        rows[0] = ["id", *rows[0][1:]]
    return rows


def _spectrum_rows(rows: list[list[str]], start: int, reader: Reader) -> list[list[str]]:
    above, options = rows[:start], reader.options
    unit, width = _axis_named(above), max(map(len, rows[start:]))
    points = [[_SUFFIXES[unit].format(cells[0]), *cells[1:]] for cells in _axis_rows(rows[start:], reader)]
    titles = _title_rows(above) or [[""]]
    labels = titles[0][1:]
    named = [cells for cells in above if any(cells[1:]) and is_known(cells[0].rstrip(":"), options)]
    named += [cells for cells in above if cells not in named and cells[0].rstrip(":") in options.keep]
    named = [[cells[0].rstrip(":"), *cells[1:]] for cells in named]
    # A and T are also what samples are called.
    scales = [
        (scale_named(label) if width == 2 or len(label) > 1 else None) or "" for label in titles[-1][1:]
    ]
    if any(scales):
        named.append(["scale", *scales])
    elif stated := next(
        filter(None, (scale_named(cell) for cells in above for cell in cells[:2] if len(cell) > 1)), None
    ):
        named.append(["scale", *[stated] * (width - 1)])
    if not any(role_of(cells[0]) == "id" for cells in named):
        distinct = (
            width > 2
            and len(set(filter(None, labels))) == sum(map(bool, labels))
            and not (any(scales) and len(titles) == 1)
        )
        named.append(["id", *(labels if distinct else [id_from_name(reader) if width == 2 else ""])])
    used = {cells[0] for cells in named}
    if left_out := [
        cells[0] for cells in above[: -len(titles)] if any(cells[1:]) and cells[0].rstrip(":") not in used
    ]:
        reader.note(f"left out, since they are not part of the spectra: {listed(left_out)}")
    return named + points


def _axis_rows(rows: list[list[str]], reader: Reader) -> list[list[str]]:
    """The rows down to a trailer, which in a pin export has a row that looks like pin 1."""
    positions = read_positions([cells[0] for cells in rows])
    known = np.flatnonzero(~np.isnan(positions))
    steps = np.diff(positions[known])
    turns = (np.diff(known) > 1) & (np.sign(steps) != np.sign(np.median(steps)))
    end = known[turns.argmax()] if turns.any() else known[-1]
    if len(known[known > end]) > 10:
        raise reader.error(f"its axis starts again after {positions[end]:g}; save one table to a file")
    if skipped := [rows[at][0] for at in range(end) if np.isnan(positions[at])]:
        reader.note(f"left out, since they are not points of the spectra: {listed(skipped)}")
    return [rows[at] for at in known[known <= end]]


def _is_sample(cells: tuple[str, ...], header: tuple[str, ...], reader: Reader) -> bool:
    """A lone cell is a title or a remark, unless it is a known analyte's result."""
    if (count := sum(map(bool, cells))) != 1:
        return count > 1
    name, cell = next(pair for pair in zip(header, cells, strict=True) if pair[1])
    return heads_results(name, reader.options) and bool(is_result(cell))


def _turned(rows: list[list[str]], reader: Reader) -> Block:
    header, *columns = zip_longest(*rows, fillvalue="")
    given = [(at, list(cells)) for at, cells in enumerate(columns, 2) if _is_sample(cells, header, reader)]
    repeats = Repeats(reader)
    for at in [at for at, name in enumerate(header[:100]) if role_of(name) == "id"]:
        for _, cells in given:
            cells[at] = repeats.distinct(cells[at])
    return TextBlock(header, [number for number, _ in given], [cells for _, cells in given])
