"""The results in a table of one sample a row: analytes, a spectrum or a food's label."""

import math

import numpy as np

from lotwatch.errors import quote
from lotwatch.readers.blocks import Block
from lotwatch.readers.headers import Layout
from lotwatch.readers.numbers import DecimalMarks, is_result, read_number, read_numbers, read_positions
from lotwatch.readers.source import Reader
from lotwatch.readers.spectra import scale_named, scale_of, trimmed_spectrum, wavenumbers
from lotwatch.records.messages import LONGEST_INGREDIENTS, Label
from lotwatch.records.rows import Column, Fault, Rows

_LONGEST_LABEL_TEXT = 2000


def add_results(rows: Rows, block: Block, layout: Layout, marks: DecimalMarks, reader: Reader) -> None:
    for at, (name, unit) in sorted(layout.analytes.items()):
        numbers, cells = read_numbers(block, at, marks.of(block, at))
        rows.columns.append(Column(name, numbers, unit, cells))
    if layout.points:
        _add_spectra(rows, block, layout, marks, reader)
    if "ingredients" in layout.roles:
        _add_labels(rows, block, layout, marks)


def _add_spectra(rows: Rows, block: Block, layout: Layout, marks: DecimalMarks, reader: Reader) -> None:
    positions = read_positions(list(layout.points.values()), marks.usual)
    axis, unit = wavenumbers(positions, layout.axis, reader)
    matrix = np.empty((len(layout.points), len(block)))
    unreadable: dict[int, Fault] = {}
    for point, at in enumerate(layout.points):
        matrix[point], cells = read_numbers(block, at, marks.of(block, at))
        for row, cell in cells.items():
            unreadable.setdefault(row, Fault(row, layout.title(at), f"{quote(cell)} is not a number"))
    stated = layout.texts(block, "scale")
    scales = {text: scale_of(scale_named(text) or text or None, unit, reader) for text in set(stated)}
    rows.faults += unreadable.values()
    rows.spectra = [None] * len(block)
    for row, values in enumerate(np.ascontiguousarray(matrix.T)):
        try:
            if row not in unreadable:
                rows.spectra[row] = trimmed_spectrum(axis, values, scales[stated[row]])
        except ValueError as error:
            rows.faults.append(Fault(row, "spectrum", str(error)))


def _add_labels(rows: Rows, block: Block, layout: Layout, marks: DecimalMarks) -> None:
    rows.labels = []
    roles = "ingredients", "price", "name", "brand", "categories"
    given = zip(*(layout.texts(block, role) for role in roles), strict=True)
    for row, (ingredients, price_text, *texts) in enumerate(given):
        price = read_number(price_text.strip("$€£¥ \u00a0"), marks.usual)
        if isinstance(price, str) or price < 0:
            if is_result(price_text) is not None:
                rows.faults.append(Fault(row, "price", f"{quote(price_text)} is not a price"))
            price = math.nan
        if len(ingredients) > LONGEST_INGREDIENTS:
            cause = f"it has {len(ingredients):,} characters, and the limit is {LONGEST_INGREDIENTS:,}"
            rows.faults.append(Fault(row, "ingredients", cause))
            rows.labels.append(None)
            continue
        name, brand, categories = (text[:_LONGEST_LABEL_TEXT] or None for text in texts)
        rows.labels.append(Label(ingredients, name, brand, categories, None if math.isnan(price) else price))
