"""Rows -> the JSON messages that say the same."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from lotwatch.records.messages import LONGEST_TEXT, MOST_FAULTS, SampleMessage, SpectrumMessage
from lotwatch.records.rows import Column, Rows
from lotwatch.records.spectra import Spectrum
from lotwatch.records.times import write_times

encode = msgspec.json.Encoder().encode


def to_messages(rows: Rows, only: Sequence[int] | None = None) -> list[SampleMessage]:
    """A message for each row, or for the rows in `only`. Cells that cannot be read go as they are."""
    chosen = list(range(len(rows)) if only is None else only)
    times = write_times(rows.times[chosen])
    messages = {
        row: SampleMessage(rows.ids[row], rows.product, time) for row, time in zip(chosen, times, strict=True)
    }
    for column in rows.columns:
        _add_column(column, messages, chosen)
    for name, values in rows.descriptors.items():
        for row, message in messages.items():
            setattr(message, name, values[row])
    for row, message in messages.items():
        if rows.revisions is not None:
            message.revision = int(rows.revisions[row])
        if rows.controls is not None:
            message.control = bool(rows.controls[row])
        if rows.spectra and (spectrum := rows.spectra[row]):
            message.spectrum = spectrum_message(spectrum)
        if rows.labels and (label := rows.labels[row]):
            for name in label.__struct_fields__:
                setattr(message, name, getattr(label, name))
        if message.results is None and message.spectrum is None and message.ingredients is None:
            message.results = {}
    return list(messages.values())


def sendable(rows: Rows) -> list[SampleMessage]:
    """Every row's message, with what could not be read of it."""
    messages = to_messages(rows)
    for fault in rows.faults:
        message = messages[fault.row]
        text = f"{rows.place_of(fault)}, {rows.cause_of(fault)}"[:LONGEST_TEXT]
        message.faults = [*(message.faults or ()), text][:MOST_FAULTS]
    return messages


def _add_column(column: Column, messages: dict[int, SampleMessage], chosen: list[int]) -> None:
    if column.rows is None:
        numbers = zip(chosen, column.numbers[chosen].tolist(), strict=True)
    else:
        numbers = zip(column.rows.tolist(), column.numbers.tolist(), strict=True)
    cells: dict[int, Any] = {row: number for row, number in numbers if not math.isnan(number)}
    for row, cell in (cells | column.cells).items():
        if (message := messages.get(row)) is None:
            continue
        if isinstance(cell, float) and not math.isfinite(cell):
            cell = str(cell)  # JSON would turn it into null, which means "not measured".
        if column.unit:
            cell = {"unit": column.unit} | (cell if isinstance(cell, dict) else {"value": cell})
        message.add_result(column.name, cell)


def spectrum_message(spectrum: Spectrum) -> SpectrumMessage:
    axis = spectrum.axis
    # Nine significant digits give back the same single-precision number.
    values = [float(f"{value:.9g}") for value in spectrum.values.tolist()]
    step = round(float(axis[1] - axis[0]), 9)
    if np.array_equal(axis[0] + step * np.arange(len(axis)), axis):
        return SpectrumMessage(values, start=float(axis[0]), step=step)
    return SpectrumMessage(values, wavenumbers=axis.tolist())
