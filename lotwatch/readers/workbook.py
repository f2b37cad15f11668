"""Excel workbooks, through calamine."""

import io
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any

from lotwatch.errors import LotwatchError, quote
from lotwatch.readers import upright
from lotwatch.readers.blocks import Block
from lotwatch.readers.dialects import Record
from lotwatch.readers.grids import Grid, Piece
from lotwatch.readers.headers import lay_out, listed
from lotwatch.readers.heading import Heading, find_heading, tidy
from lotwatch.readers.limits import CHUNK_ROWS
from lotwatch.readers.native import library_errors
from lotwatch.readers.objects import cell_text
from lotwatch.readers.source import Source
from lotwatch.readers.tables import Table
from lotwatch.readers.workbook_cells import Survey, survey
from lotwatch.records.rows import Rows

_ZIP_MAGIC = b"PK\x03\x04"


def recognises(source: Source) -> bool:
    if source.start.startswith(b"\xd0\xcf\x11\xe0"):
        raise source.error("it is an old or password-protected workbook; save it as xlsx or CSV")
    return source.start.startswith(_ZIP_MAGIC)


def read(source: Source) -> Iterator[list[Rows]]:
    source.explain("format", "Excel workbook")
    sheets = _sheets(source)
    heads = {name: tidy(records) for name, records in sheets.items()}
    headings = {name: find_heading(head, source) for name, head in heads.items()}
    errors = []
    for name in _chosen(heads, headings, source):
        source.explain("sheet", quote(name))
        where = f"sheet {quote(name)} " if len(sheets) > 1 else ""
        head, heading, records = heads[name], headings[name], sheets[name]
        try:
            if upright.is_upright(head, source):
                yield from upright.read(head, _pieces(records), source, f"{where}column")
            elif heading:
                yield from Table(source, partial(_blocks, heading, source, records), f"{where}row").chunks()
        except LotwatchError as error:  # The other sheets are still read.
            errors.append(f"{error} ({where.strip()})" if where else str(error))
    if errors:
        raise LotwatchError("\n".join(errors))


def _blocks(heading: Heading, source: Source, records: list[Record]) -> Iterator[Block]:
    return Grid(heading, source).blocks(_pieces(records))


def _pieces(records: list[Record]) -> Iterator[Piece]:
    for start in range(0, len(records), CHUNK_ROWS):
        end = start + CHUNK_ROWS
        yield Piece(records[start:end].copy, end >= len(records))


def _chosen(heads: dict[str, list[Record]], headings: dict[str, Heading | None], source: Source) -> list[str]:
    """The sheet that looks most like results, those with the same kind of table, and other tests' sheets."""
    shapes = {}
    for name, head in heads.items():
        if upright.is_upright(head, source):
            shapes[name] = (2, {cells[0].casefold() for _, cells in head})
        elif heading := headings[name]:
            shapes[name] = (heading.known, {cell.casefold() for cell in heading.header if cell})
    if not shapes:
        raise source.error("no sheet has a row that names the columns; add a header such as id,time,fat")
    best = max(shapes.values(), key=lambda shape: shape[0])[1]
    chosen = [
        name
        for name, (_, names) in shapes.items()
        if 2 * len(names & best) >= len(names | best) or _has_results_by_id(headings[name], source)
    ]
    if others := [name for name, head in heads.items() if head and name not in chosen]:
        source.note(f"sheets left out: {listed(others)}; to read one, give --sheet")
    return chosen


def _has_results_by_id(heading: Heading | None, source: Source) -> bool:
    """A lab may keep contaminants apart from composition. Such a sheet would lack the columns to `keep`."""
    if heading is None or source.options.keep:
        return False
    layout = lay_out(heading.header, source)
    return "id" in layout.roles and (layout.is_long or bool(layout.analytes))


def _sheets(source: Source) -> dict[str, list[Record]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    content = source.read_whole()
    with library_errors(source, "an xlsx workbook"):
        surveys = survey(zipfile.ZipFile(io.BytesIO(content)), source)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [one.name for one in workbook.sheets_metadata if one.name in surveys]
        if wanted := source.options.sheet:
            if not (chosen := [name for name in names if name.casefold() == wanted.casefold()]):
                raise source.error(f"it has no sheet {quote(wanted)}; it has {listed(names)}")
        else:
            shown = {one.name for one in workbook.sheets_metadata if one.visible == SheetVisibleEnum.Visible}
            chosen = [name for name in names if name in shown]
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in chosen}
        grids = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
    return {name: _records(grid, surveys[name]) for name, grid in grids.items()}


def _records(grid: list[list[Any]], found: Survey) -> list[Record]:
    rows = [list(map(_text, cells)) for cells in grid]
    for row, column in found.percentages:
        if row < len(grid) and column < len(grid[row]) and isinstance(value := grid[row][column], float):
            rows[row][column] = cell_text(float(f"{value * 100:.12g}")) + " %"
    for (row, column), text in found.failures.items():
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = text
    # A table need not start in column A.
    left = min((next(at for at, cell in enumerate(cells) if cell) for cells in rows if any(cells)), default=0)
    return [(line, cells[left:] if left else cells) for line, cells in enumerate(rows, 1) if any(cells)]


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("\0", "").replace("\u00a0", " ")
    # Arithmetic in a formula leaves 3.0999999999999996, which the sheet shows as 3.1.
    if isinstance(value, float) and not value.is_integer():
        return cell_text(float(f"{value:.15g}"))
    return str(value) if isinstance(value, timedelta) else cell_text(value)
