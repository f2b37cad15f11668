"""JSON messages -> rows."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, tzinfo
from itertools import chain
from typing import Any

import numpy as np
from msgspec.structs import astuple

from lotwatch.errors import quote
from lotwatch.records.batch import pick
from lotwatch.records.messages import (
    DESCRIPTORS,
    Label,
    SampleMessage,
    SpectrumMessage,
)
from lotwatch.records.names import CATALOGUE, UNKNOWN_PRODUCT, product_name
from lotwatch.records.parsing import parse_messages
from lotwatch.records.rows import Column, Fault, Rows, rows_by_key
from lotwatch.records.spectra import Spectrum, make_spectrum
from lotwatch.records.times import read_times

_FIELDS = SampleMessage.__struct_fields__
_PLAIN_NUMBERS = frozenset([float, int])
_LARGEST_EXACT_INTEGER = 2**53


def decode_messages(
    payloads: Sequence[bytes | None],
    source: str,
    lines: Sequence[int],
    *,
    product: str | None = None,
    id_prefix: str = "",
    zone: tzinfo = UTC,
    has_analyte: Callable[[str, str], bool] = lambda product, name: False,
) -> list[Rows]:
    """One `Rows` a product. `product` is for messages that name none.

    A message with no id is given `id_prefix` and its line, which together must name it for good.
    A field beside `results` is taken as a result if its product `has_analyte` of that name.
    """
    messages, problems, other_fields = parse_messages(payloads)
    for position, fields in other_fields.items():
        message = messages[position]
        for name, value in fields.items():
            if has_analyte(message.product or product or "", name):
                message.add_result(name, value)
    spellings = rows_by_key(
        [one.product or product or (None if one.ingredients is None else CATALOGUE) for one in messages]
    )
    groups: dict[str, list[int]] = defaultdict(list)
    for spelling, positions in spellings.items():
        name = product_name(spelling or "")
        if not name:
            for position in positions:
                problems.setdefault(position, [("product", "no product is named, so no limits can be found")])
                messages[position] = SampleMessage(id=messages[position].id)
        groups[name or UNKNOWN_PRODUCT] += positions
    for position, message in enumerate(messages):
        if message.faults:
            problems.setdefault(position, []).extend((None, cause) for cause in message.faults)
        elif message.results is None and message.spectrum is None and message.ingredients is None:
            problems.setdefault(position, [("results", 'expected "results", "spectrum" or "ingredients"')])

    every_line, originals = np.asarray(lines, np.int64), list(payloads)
    parts = []
    for name, positions in groups.items():
        positions.sort()
        chosen = np.array(positions)
        rows = _pivot(pick(messages, chosen), name, source, every_line[chosen], id_prefix, zone)
        rows.originals = pick(originals, chosen)
        if problems:
            found = ((row, problem) for row, at in enumerate(positions) for problem in problems.get(at, ()))
            rows.faults[:0] = [Fault(row, *problem) for row, problem in found]
        parts.append(rows)
    return parts


def _pivot(
    messages: list[SampleMessage], product: str, source: str, lines: np.ndarray, id_prefix: str, zone: tzinfo
) -> Rows:
    # One pass, since a large batch of messages does not fit the processor's cache.
    cells = list(chain.from_iterable(map(astuple, messages)))

    def field(name: str) -> list[Any]:
        return cells[_FIELDS.index(name) :: len(_FIELDS)]

    ids = [given and given.strip() for given in field("id")]
    if not all(ids):
        ids = [given or f"{id_prefix}{line}" for given, line in zip(ids, lines.tolist(), strict=True)]
    faults: list[Fault] = []
    rows = Rows(product, source, lines, ids, _times(field("time"), zone, faults), faults=faults)
    rows.revisions = np.array(field("revision"), np.int32)
    rows.descriptors = {name: values for name in DESCRIPTORS if any(values := field(name))}
    if any(controls := field("control")):
        rows.controls = np.array(controls)
    rows.columns = _columns(field("results"))
    if any(spectra := field("spectrum")):
        rows.spectra = [given and _spectrum(given, row, faults) for row, given in enumerate(spectra)]
    if field("ingredients").count(None) < len(messages):
        rows.labels = [_label(message) for message in messages]
    return rows


def _times(texts: list[str | None], zone: tzinfo, faults: list[Fault]) -> np.ndarray:
    given, seconds = np.fromiter(map(bool, texts), bool, len(texts)), np.full(len(texts), math.nan)
    seconds[given] = read_times(list(filter(None, texts)), zone)
    for row in np.flatnonzero(given & np.isnan(seconds)).tolist():
        cause = f"{quote(texts[row])} is not an ISO 8601 time such as 2026-03-02T06:14:00Z"
        faults.append(Fault(row, "time", cause))
    return seconds


def _columns(results: list[dict[str, Any] | None]) -> list[Column]:
    """Messages that name the same analytes in the same order are converted together."""
    panels = rows_by_key([tuple(given or ()) for given in results])
    panels.pop((), None)
    columns = []
    for names, rows in panels.items():
        subset = np.array(rows)
        values = list(chain.from_iterable(map(dict.values, pick(results, subset))))  # type: ignore[arg-type]
        cells: list[dict[int, Any]] = [{} for _ in names]
        if set(map(type, values)) != {float}:
            for at, value in enumerate(values):
                if type(value) not in _PLAIN_NUMBERS or not abs(value) < _LARGEST_EXACT_INTEGER:
                    cells[at % len(names)][rows[at // len(names)]] = value
                    values[at] = math.nan
        numbers = np.fromiter(values, np.float64, len(values)).reshape(len(rows), len(names))
        if not math.isfinite(numbers.sum()):
            for at, column in np.argwhere(~np.isfinite(numbers)).tolist():
                cells[column].setdefault(rows[at], float(numbers[at, column]))
                numbers[at, column] = math.nan
        only = None if len(rows) == len(results) else subset
        columns += [Column(name, numbers[:, at], None, cells[at], only) for at, name in enumerate(names)]
    return columns


def _spectrum(given: SpectrumMessage, row: int, faults: list[Fault]) -> Spectrum | None:
    values = np.fromiter(given.values, np.float64, len(given.values))
    try:
        if given.wavenumbers is not None:
            return make_spectrum(given.wavenumbers, values, given.scale)
        if given.start is None or given.step is None:
            raise ValueError('it has no axis; give "wavenumbers", or "start" and "step"')
        with np.errstate(all="ignore"):
            return make_spectrum(given.start + given.step * np.arange(len(values)), values, given.scale)
    except ValueError as error:
        faults.append(Fault(row, "spectrum", str(error)))
        return None


def _label(message: SampleMessage) -> Label | None:
    if message.ingredients is None:
        return None
    categories = "; ".join(message.categories) if isinstance(message.categories, list) else message.categories
    return Label(message.ingredients, message.name, message.brand, categories, message.price)
