"""A table's time columns -> seconds in UTC."""

import math
import re
from collections.abc import Callable, Iterable

import numpy as np

from lotwatch.errors import quote
from lotwatch.profiles.reading import DateOrder
from lotwatch.readers import dates
from lotwatch.readers.blocks import Block
from lotwatch.readers.date_columns import read_uniform
from lotwatch.readers.headers import Layout
from lotwatch.readers.numbers import is_result
from lotwatch.readers.source import Reader
from lotwatch.records.rows import Fault
from lotwatch.records.times import EARLIEST, LATEST

_DOTTED_CLOCK = re.compile(r"[012]?\d(?:\.[0-5]\d){1,2}")
_WORTH_ARRAYS = 50
_TIME_ROLES = ("date", "time", "year", "month", "day")


class Calendar:
    """Reads one table's times. `every_time` gives them all again, should the order of dates need settling."""

    def __init__(self, reader: Reader, every_time: Callable[[], Iterable[list[str]]]) -> None:
        self._reader, self._every_time = reader, every_time
        self._order = reader.options.date_order

    def read_block(self, block: Block, layout: Layout, faults: list[Fault]) -> np.ndarray:
        columns = [layout.roles[role] for role in ("date", "time", "year") if role in layout.roles]
        if not columns:
            return np.full(len(block), np.nan)
        if len(columns) == 1 and (found := block.instants(columns[0])):
            seconds, in_utc = found
            if not ((seconds < EARLIEST) | (seconds >= LATEST)).any():
                return seconds if in_utc else seconds - dates.zone_offsets(seconds, self._reader.options.zone)
        return self._read(time_texts(block, layout), layout.title(columns[0]), faults)

    def _read(self, texts: list[str], title: str, faults: list[Fault]) -> np.ndarray:
        filled = list(filter(None, texts))
        if len(filled) > _WORTH_ARRAYS and (uniform := read_uniform(filled, self._order)) is not None:
            seconds = np.full(len(texts), np.nan)
            seconds[slice(None) if len(filled) == len(texts) else list(map(bool, texts))] = uniform
            return seconds - dates.zone_offsets(seconds, self._reader.options.zone)
        distinct = {text: at for at, text in enumerate(dict.fromkeys(texts))}
        causes: dict[str, str] = {}
        moments = np.array([self._moment(text, causes) for text in distinct]).reshape(-1, 2)
        if causes:
            faults += [Fault(row, title, causes[text]) for row, text in enumerate(texts) if text in causes]
        seconds, offsets = moments.T
        offsets = np.where(np.isnan(offsets), dates.zone_offsets(seconds, self._reader.options.zone), offsets)
        return (seconds - offsets)[list(map(distinct.__getitem__, texts))]

    def _moment(self, text: str, causes: dict[str, str]) -> tuple[float, float]:
        try:
            return dates.read_moment(text, self._order) if text else (math.nan, math.nan)
        except ValueError as error:
            if self._order is None and dates.orders_that_fit(text):
                self._order = self._settle(text)
                return self._moment(text, causes)
            if dates.is_clock(text):
                self._reader.note("times of day with no date are left out")
            elif is_result(text) is not None or text.startswith("#"):  # A failed formula is no blank.
                causes[text] = str(error)
            return math.nan, math.nan

    def _settle(self, first: str) -> DateOrder:
        proofs: dict[DateOrder, str] = {}
        for texts in self._every_time():
            # One time of each day is enough.
            for text in {text.partition(":")[0][:-2]: text for text in texts}.values():
                if len(fits := dates.orders_that_fit(text) or set()) == 1:
                    proofs.setdefault(fits.pop(), text)
            if proofs:
                break
        if not proofs and dates.is_dotted(first):
            proofs["dmy"] = first
        if len(proofs) == 1:
            order, proof = proofs.popitem()
            self._reader.explain("date order", f"{order}, as {quote(proof)} shows")
            return order
        doubt = (
            f"{quote(proofs['dmy'])} has the day first, but {quote(proofs['mdy'])} the month"
            if proofs
            else f"the date {quote(first)} is ambiguous, and no other shows whether the day is first"
        )
        raise self._reader.error(f"{doubt}; give --date-order dmy or mdy")


def time_texts(block: Block, layout: Layout) -> list[str]:
    """Each row's time as one text, from a column, a date and a clock time, or a year, month and day."""
    given = {role: block.texts(layout.roles[role]) for role in _TIME_ROLES if role in layout.roles}
    if "year" in given:
        months, days = (given.get(role, [""] * len(block)) for role in ("month", "day"))
        parts = zip(given["year"], months, days, strict=True)
        given["date"] = [year and f"{year}/{month or 1}/{day or 1}" for year, month, day in parts]
    if "date" in given and "time" in given:
        return list(map(_joined, given["date"], given["time"]))
    return given.get("date") or given.get("time") or []


def _joined(day: str, time: str) -> str:
    if day and ":" in time[1:3] and len(time) <= len("12:00:00 PM") and ":" not in day:
        return f"{day} {time}"
    if day and (dates.is_clock(time) or _DOTTED_CLOCK.fullmatch(time)):
        return f"{day.removesuffix('00:00:00').rstrip('T ')} {time}".strip()
    return time if time and (not day or dates.is_date(time)) else day
