"""Assess samples from Python, with the verdicts that `lotwatch score` gives.

>>> import lotwatch
>>> results = lotwatch.score([{"id": "T-1", "fat": 3.8, "protein": 2.6}], product="raw-milk")
>>> results[0].level
'high'
>>> results[0].findings["limits"].reasons[0].analyte
'protein'
"""

import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, tzinfo
from itertools import count
from os import PathLike
from pathlib import Path
from traceback import walk_stack
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from lotwatch.errors import LotwatchError, quote
from lotwatch.monitor.monitor import Monitor
from lotwatch.profiles.loader import Profiles
from lotwatch.profiles.reading import Reading
from lotwatch.readers import ReadOptions, read_file
from lotwatch.readers.frames import read_frame, read_records
from lotwatch.readers.options import ALSO_IN_PROFILES
from lotwatch.records.assessments import Assessment, Rejected
from lotwatch.records.messages import DESCRIPTORS
from lotwatch.records.names import product_name
from lotwatch.records.rows import Rows
from lotwatch.reports.assessments import alarms
from lotwatch.settings import Settings
from lotwatch.store.models import Models
from lotwatch.store.sqlite import FILE_NAME, SqliteStore

FilePath = str | PathLike[str]
Samples = Any  # A DataFrame, a record, records, or a file's path.

_FALSE_ALARM_RATES = (1e-6, 0.25)


class ReadingWarning(UserWarning):
    """Rows were rejected, or a column was left out."""


class Results(list[Assessment]):
    """The assessments in the order of their rows, and the rows that were rejected in part or whole."""

    def __init__(self) -> None:
        super().__init__()
        self.rejected: list[Rejected] = []

    def to_dicts(self) -> list[dict[str, Any]]:
        """As `--format jsonl` prints them."""
        return list(msgspec.json.decode(msgspec.json.encode(list(self))))

    def to_frame(self) -> Any:
        """A DataFrame of one row an assessment, with each finding's status and score, and the reasons."""
        import pandas as pd

        frame = pd.DataFrame(map(_flat, self), columns=None if self else ["id", "product", "time", "level"])
        frame["time"] = pd.to_datetime(frame["time"], utc=True)
        return frame.assign(reasons=list(map(alarms, self)))


class Scorer:
    """Keeps learning from call to call, as a stream would, and changes nothing stored.

    The arguments are the options of `lotwatch score`. `data` is the folder with trained models.
    """

    def __init__(
        self,
        product: str | None = None,
        *,
        history: Samples = None,
        market: str | Iterable[str] = (),
        profile: FilePath | Iterable[FilePath] = (),
        data: FilePath | None = None,
        false_alarm_rate: float | None = None,
        time_zone: str | tzinfo = UTC,
        ignore: str | Iterable[str] = (),
        **reading: Any,
    ) -> None:
        profiles = Profiles(map(Path, _several(profile)), product and product_name(product))
        settings = _settings(profiles.choose_markets(_several(market)), false_alarm_rate, _zone(time_zone))
        self._monitor = Monitor(settings, profiles, SqliteStore(), models=Models(_model_store(data)))
        self._options = ReadOptions(
            product=product,
            profiles=profiles,
            zone=settings.zone,
            ignore=_several(ignore),
            **_checked(reading),
        )
        self._calls = count(1)
        if history is not None:
            notes: list[str] = []
            rejected = self._monitor.learn(self._read(history, "history", notes))
            _warn(notes, rejected)

    def score(self, samples: Samples) -> Results:
        """Assess a DataFrame, a record, records or a file. An exact repeat gets no second assessment."""
        results = Results()
        notes: list[str] = []
        for chunk in self._read(samples, f"samples-{next(self._calls)}", notes):
            outputs = self._monitor.step(chunk)
            results += outputs.assessments
            results.rejected += outputs.rejected
        _warn(notes, results.rejected)
        return results

    def _read(self, samples: Samples, name: str, notes: list[str]) -> Iterator[list[Rows]]:
        options = replace(self._options, note=notes.append)
        if isinstance(samples, str | PathLike):
            return read_file(Path(samples), options)
        if hasattr(samples, "iloc") and samples.ndim == 2:
            return read_frame(samples, name, options)
        if hasattr(samples, "iloc") or isinstance(samples, Mapping):
            return read_records([dict(samples)], name, options)
        if hasattr(samples, "to_pandas"):
            return read_frame(samples.to_pandas(), name, options)
        if not isinstance(samples, Iterable) or hasattr(samples, "shape"):
            raise TypeError(f"expected a DataFrame, records or a path, not {type(samples).__name__}")
        return read_records(samples, name, options)


def score(samples: Samples, product: str | None = None, **options: Any) -> Results:
    """Assess a DataFrame, a record, records or a file. The options are those of `Scorer`."""
    return Scorer(product, **options).score(samples)


def _several(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _settings(markets: tuple[str, ...] | None, rate: float | None, zone: tzinfo) -> Settings:
    if rate is None:
        return Settings(markets=markets, zone=zone)
    lowest, highest = _FALSE_ALARM_RATES
    if not lowest <= rate <= highest:
        raise LotwatchError(f"false_alarm_rate is from {lowest:g} to {highest:g}, not {rate:g}")
    return Settings(markets=markets, zone=zone, false_alarm_rate=rate, rate_given=True)


def _zone(given: str | tzinfo) -> tzinfo:
    try:
        return ZoneInfo(given) if isinstance(given, str) else given
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise LotwatchError(f"{quote(given)} is not a time zone such as Asia/Shanghai") from None


def _model_store(data: FilePath | None) -> SqliteStore:
    if data is not None and not (Path(data) / FILE_NAME).exists():
        raise LotwatchError(f"{data} holds no store; give the folder that `lotwatch train` had as --data")
    return SqliteStore(None if data is None else Path(data))


def _checked(reading: dict[str, Any]) -> dict[str, Any]:
    if unknown := reading.keys() - {*ALSO_IN_PROFILES}:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    try:
        msgspec.convert(reading, Reading)
    except msgspec.ValidationError as error:
        raise LotwatchError(str(error)) from None
    return reading


def _warn(notes: list[str], rejected: list[Rejected]) -> None:
    if rejected:
        first = f"{rejected[0].source}, {rejected[0].cause}"
        notes = [*notes, f"{len(rejected):,} rejected in part or whole; the first is {first}"]
    for note in notes:
        warnings.warn(note, ReadingWarning, stacklevel=_callers_depth())


def _callers_depth() -> int:
    files = (frame.f_code.co_filename for frame, _ in walk_stack(sys._getframe(1)))
    return next(depth for depth, file in enumerate(files, 1) if file != __file__)


def _flat(assessment: Assessment) -> dict[str, Any]:
    row: dict[str, Any] = {name: getattr(assessment, name) for name in ("id", "product", "time", "level")}
    row |= {name: text for name in DESCRIPTORS if (text := getattr(assessment, name))}
    for name, finding in assessment.findings.items():
        row[name] = finding.status
        extras = {f"{name}_score": finding.score, "class": finding.predicted_class}
        row |= {key: value for key, value in extras.items() if value is not None}
    return row
