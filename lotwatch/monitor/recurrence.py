"""Raises an atypical sample to `high` when its lot or supplier keeps giving them."""

import math

import msgspec

from lotwatch.records.batch import Batch
from lotwatch.store.state import State

_LAST = 10
_MOST_WATCHED = 500
_BY_CHANCE = 0.02
_SOURCES = ("lot", "supplier")


class _Watched(msgspec.Struct, array_like=True):
    samples: int  # From this source, since it came under watch.
    atypical: dict[str, int]  # Sample id -> its number among those.


class Recurrence:
    def __init__(self, state: State, false_alarm_rate: float) -> None:
        self._state = state
        self._watched = state.take("recurrence", dict[str, dict[str, _Watched]]) or {}
        self._enough = _rarely_by_chance(min(2 * false_alarm_rate, 1))  # Two screens see most samples.

    def check(self, batch: Batch, atypical: list[bool]) -> dict[int, str]:
        """The rows at which it recurs, each with a sentence that says so."""
        found: dict[int, str] = {}
        for source in _SOURCES:
            if (names := batch.descriptors.get(source)) is None:
                continue
            watched = self._watched.setdefault(source, {})
            if watched or any(atypical):
                self._state.put("recurrence", self._watched)
            for row, name in enumerate(names):
                if name in watched or (atypical[row] and name):
                    count = self._note(watched, name, batch.ids[row], atypical[row], row not in batch.earlier)
                    if atypical[row] and count >= self._enough:
                        found.setdefault(
                            row,
                            f"{source} {name} has had {count} atypical samples within its last {_LAST}",
                        )
        return found

    def clear(self) -> None:
        self._watched.clear()
        self._state.put("recurrence", self._watched)

    def _note(
        self, watched: dict[str, _Watched], name: str, sample_id: str, atypical: bool, fresh: bool
    ) -> int:
        # Taken out and put back, so that the source heard from longest ago comes first.
        entry = watched.pop(name, None) or _Watched(0, {})
        entry.samples += fresh
        if atypical:
            entry.atypical.setdefault(sample_id, entry.samples)
        else:
            entry.atypical.pop(sample_id, None)
        if entry.samples - _LAST in entry.atypical.values():
            entry.atypical = {key: at for key, at in entry.atypical.items() if at > entry.samples - _LAST}
        if entry.atypical:
            watched[name] = entry
            if len(watched) > _MOST_WATCHED:
                del watched[next(iter(watched))]
        return len(entry.atypical)


def _rarely_by_chance(rate: float) -> int:
    """The fewest atypical samples among the last few that few false alarms are accompanied by."""
    others = _LAST - 1
    chances = [math.comb(others, k) * rate**k * (1 - rate) ** (others - k) for k in range(_LAST)]
    return next(count for count in range(3, _LAST + 2) if sum(chances[count - 1 :]) <= _BY_CHANCE)
