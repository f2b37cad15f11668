"""Decides when each file in the folder is read, and keeps going through outages."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from lotwatch.readers import ReadOptions
from lotwatch.reports.cells import shown
from lotwatch.store.base import Store
from lotwatch.watch.client import Undelivered
from lotwatch.watch.destinations import Destination
from lotwatch.watch.folder import Stamp, scan
from lotwatch.watch.journal import Entry, Journal
from lotwatch.watch.sending import Changed, Sending, Stage, Stopped, log
from lotwatch.watch.snapshots import digest_of_start

# How long a file must be quiet for each stage, in multiples of the settling time.
_QUIET = {Stage.SETTLED: 1, Stage.COMPLETE: 5, Stage.FINAL: 150}
_LONGEST_PAUSE_SECONDS = 10.0
_REPEAT_COMPLAINTS_SECONDS = 300
# A share that is not mounted looks empty, so a missing file is remembered for a long while.
_REMEMBER_MISSING_SECONDS = 30 * 86_400


@dataclass
class _Sighting:
    """By this process's own clock, since a share's may differ and a copy may keep an old date."""

    stamp: Stamp
    changed: float
    read: float
    notes: set[str] = field(default_factory=set)


class Watcher:
    def __init__(
        self,
        folder: Path,
        options: ReadOptions,
        destination: Destination,
        store: Store,
        *,
        settle_seconds: float = 2,
        patterns: Sequence[str] = (),
        skip: Path | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.stop = threading.Event()
        self.sent = self.faults = 0
        self._folder, self._patterns, self._skip = folder.resolve(), patterns, skip and skip.resolve()
        self._options, self._destination = options, destination
        self._settle, self._clock = settle_seconds, clock
        self._journal = Journal(store, _text(str(self._folder)))
        self._entries = {os.fsdecode(entry.path): entry for entry in self._journal.entries()}
        for entry in self._entries.values():
            if entry.unreadable:
                entry.stage = -1  # This start may have the setting that it lacked.
        self._sightings: dict[str, _Sighting] = {}
        self._complaints: dict[str, float] = {}

    def run(self) -> None:
        """Until `stop` is set."""
        pause = usual = min(0.5, self._settle / 2)
        while not self.stop.is_set():
            try:
                self.poll()
                pause = usual
            except (Undelivered, OSError) as error:
                self._complain(f"{error}. Nothing is lost; trying again")
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            self.stop.wait(pause)

    def run_once(self) -> None:
        """Send what is there now. A file that holds still for the settling time is taken to be complete."""
        self._look()
        self.stop.wait(self._settle)
        self.poll(settled_is=Stage.FINAL)

    def poll(self, settled_is: Stage = Stage.SETTLED) -> None:
        """Look at the folder once, and send what is ready. Raises Undelivered."""
        self._look()
        now = self._clock()
        with suppress(Stopped):
            for path, seen in self._sightings.items():
                if (stage := self._due(path, seen, now, settled_is)) is not None:
                    self._send(path, seen, stage)

    def _look(self) -> None:
        found, now = scan(self._folder, self._patterns, self._skip, self._cannot_open), self._clock()
        self._sightings = {
            path: self._sightings.get(path) or _Sighting(stamp, now, now) for path, stamp in found.items()
        }
        for path, seen in self._sightings.items():
            if seen.stamp != found[path]:
                seen.stamp, seen.changed = found[path], now
        self._follow_moves(found)
        for path, entry in list(self._entries.items()):
            if (path in found) == (entry.missing_since is not None):
                entry.missing_since = None if path in found else time.time()
                self._journal.save(entry)
            elif entry.missing_since and time.time() - entry.missing_since > _REMEMBER_MISSING_SECONDS:
                self._journal.forget(self._entries.pop(path))

    def _follow_moves(self, found: dict[str, Stamp]) -> None:
        """A file that was renamed or rotated keeps its entry."""
        left = {
            entry.stamp.inode: path
            for path, entry in self._entries.items()
            if entry.stamp.inode and (path not in found or found[path].inode != entry.stamp.inode)
        }
        moves = {
            path: self._entries.pop(left.pop(stamp.inode))
            for path, stamp in found.items()
            if stamp.inode in left and self._is_same_file(self._entries[left[stamp.inode]], path, stamp)
        }
        for path, entry in moves.items():
            if path in self._entries:
                self._journal.forget(self._entries[path])
            entry.path, self._entries[path] = os.fsencode(path), entry
            self._journal.save(entry)

    def _is_same_file(self, entry: Entry, path: str, stamp: Stamp) -> bool:
        """The inode of a deleted file is soon given to a new one."""
        if stamp == entry.stamp:
            return True
        with suppress(OSError):
            grew = entry.last_line and stamp.size > entry.size and path not in self._entries
            return bool(grew) and digest_of_start(self._folder / path, entry.size) == entry.digest
        return False

    def _due(self, path: str, seen: _Sighting, now: float, settled_is: Stage) -> Stage | None:
        reached = [stage for stage, times in _QUIET.items() if now - seen.changed >= times * self._settle]
        if not reached and now - seen.read < self._settle:
            return None
        stage = max(*reached, settled_is) if reached else Stage.GROWING
        entry = self._entries.get(path)
        return None if entry and entry.stamp == seen.stamp and entry.stage >= stage else stage

    def _send(self, path: str, seen: _Sighting, stage: Stage) -> None:
        def note(message: str) -> None:
            if message not in seen.notes:
                seen.notes.add(message)
                log.info("%s", shown(message))

        entry = self._entries.setdefault(path, Entry(os.fsencode(path), _text(path)))
        sending = Sending(entry, stage, self._journal, self._destination, self.stop.is_set)
        try:
            sending.run(self._folder / path, seen.stamp, replace(self._options, note=note))
        except Changed:
            return
        except OSError as error:
            self._cannot_open(path, error)  # An instrument may hold its file locked for a while.
            return
        finally:
            self.sent, self.faults = self.sent + sending.sent, self.faults + sending.faults
        entry.stamp, entry.stage, seen.read = seen.stamp, stage, self._clock()
        self._journal.save(entry)

    def _cannot_open(self, path: str, error: OSError) -> None:
        self.faults += self._complain(f"cannot open {_text(path)}: {error.strerror}; trying again")

    def _complain(self, text: str) -> bool:
        now = self._clock()
        self._complaints = {
            said: at for said, at in self._complaints.items() if now - at < _REPEAT_COMPLAINTS_SECONDS
        }
        if is_new := text not in self._complaints:
            self._complaints[text] = now
            log.warning("%s", shown(text))
        return is_new


def _text(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
