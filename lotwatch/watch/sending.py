"""One reading of one file: send the messages that were not sent before."""

import logging
from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum
from operator import itemgetter
from pathlib import Path

import numpy as np

from lotwatch.errors import LotwatchError, StoreError
from lotwatch.readers import ReadOptions, grows_by_lines, read_file
from lotwatch.records.encoding import encode, sendable
from lotwatch.records.messages import LARGEST_MESSAGE_BYTES, LONGEST_TEXT, SampleMessage
from lotwatch.records.names import LONGEST_NAME, UNKNOWN_PRODUCT
from lotwatch.records.oversize import refusal
from lotwatch.records.rows import Rows
from lotwatch.reports.cells import shown
from lotwatch.watch.client import Undelivered
from lotwatch.watch.destinations import Destination
from lotwatch.watch.folder import Stamp, stamp_of
from lotwatch.watch.journal import Entry, Journal, fingerprints
from lotwatch.watch.snapshots import digest_of_start, drop_unfinished_line, snapshot

log = logging.getLogger("lotwatch.watch")

_MOST_LOGGED_FAULTS = 20


class Stage(IntEnum):
    """The longer a file has been quiet, the more of it can be trusted to be complete."""

    GROWING = 0  # Whole lines of a table of rows.
    SETTLED = 1  # Any file, but for a last line with no end.
    COMPLETE = 2  # That line too. A file that cannot be read is reported.
    FINAL = 3  # Replicates whose Mean row never came.


class Stopped(Exception):
    """The watcher was asked to stop. The rest of the file is sent after a restart."""


class Changed(Exception):
    """The file is not as quiet as it seemed."""


class Sending:
    def __init__(
        self,
        entry: Entry,
        stage: Stage,
        journal: Journal,
        destination: Destination,
        stopping: Callable[[], bool],
    ) -> None:
        self.sent = self.faults = 0
        self._entry, self._stage, self._journal = entry, stage, journal
        self._destination, self._stopping = destination, stopping
        self._sent_before = journal.sent(entry)
        self._present = [np.empty(0, np.uint64)]

    def run(self, path: Path, stamp: Stamp, options: ReadOptions) -> None:
        """Raises Undelivered, or OSError if the file cannot be opened. Either way it can be run again."""
        with snapshot(path) as copy:
            # It may have changed while the files before it were being sent.
            if self._stage > Stage.GROWING and stamp_of(path) != stamp:
                raise Changed
            options = replace(options, name=self._entry.name, await_means=self._stage < Stage.FINAL)
            try:
                self._entry.unreadable = False
                self._send_file(copy, options)
            except (Undelivered, StoreError, Stopped, OSError):
                raise
            except Exception as error:  # Whatever one file does, the others must still be sent.
                cause = str(error) if isinstance(error, LotwatchError) else f"{options.name}: {error!r}"
                self._entry.unreadable = True
                if self._stage >= Stage.COMPLETE and copy.stat().st_size:
                    self._report(cause, options.product, digest_of_start(copy, copy.stat().st_size))
            else:
                if self._stage == Stage.FINAL:
                    self._journal.keep_only(self._entry, np.concatenate(self._present))
        if self.sent:
            log.info("%s: sent %s", shown(self._entry.name), f"{self.sent:,}")

    def _send_file(self, copy: Path, options: ReadOptions) -> None:
        entry, growing = self._entry, self._stage == Stage.GROWING
        if self._stage < Stage.COMPLETE and grows_by_lines(copy, options):
            growing |= drop_unfinished_line(copy)
        elif growing:
            return
        appended = self._stage < Stage.FINAL and digest_of_start(copy, entry.size) == entry.digest
        sent_up_to, last_line = entry.last_line if appended else 0, 0
        for chunk in read_file(copy, replace(options, growing=growing)):
            if self._stopping():
                raise Stopped
            by_line = all(rows.source.endswith(" line") for rows in chunk)
            last_line = max(int(rows.lines.max()) for rows in chunk) if by_line else 0
            if not 0 < last_line < sent_up_to:
                self.sent += self._send(_messages(chunk))
        entry.size, entry.last_line = copy.stat().st_size, last_line
        entry.digest = digest_of_start(copy, entry.size)

    def _report(self, cause: str, product: str | None, digest: bytes) -> None:
        """The monitor keeps it as a rejected record and raises an alert: nobody need read the log."""
        name = f"{self._entry.name[-LONGEST_NAME // 2 :]}:{digest[:4].hex()}"
        self._send(
            [SampleMessage(name, product or UNKNOWN_PRODUCT, results={}, faults=[cause[:LONGEST_TEXT]])]
        )

    def _send(self, messages: list[SampleMessage]) -> int:
        """Returns how many of them were new."""
        payloads = list(map(encode, messages))
        marks = fingerprints(payloads)
        self._present.append(marks)
        before = self._sent_before
        known = np.searchsorted(before, marks, "right") > np.searchsorted(before, marks)
        new = [_within_limit(messages[at], len(payloads[at])) for at in np.flatnonzero(~known).tolist()]
        if not new:
            return 0
        # Confirmed first and recorded second: a crash in between repeats messages, which the monitor drops.
        self._destination.send(new)
        self._journal.add_sent(self._entry, marks[~known])
        for fault in (fault for message in new for fault in message.faults or ()):
            self.faults += 1
            if self.faults <= _MOST_LOGGED_FAULTS:
                log.warning("%s", shown(fault))
        return len(new)


def _messages(chunk: list[Rows]) -> list[SampleMessage]:
    numbered = [pair for rows in chunk for pair in zip(rows.lines.tolist(), sendable(rows), strict=True)]
    return [message for _, message in sorted(numbered, key=itemgetter(0))]


def _within_limit(message: SampleMessage, size: int) -> SampleMessage:
    """One that could never be delivered would hold up everything behind it."""
    return message if size <= LARGEST_MESSAGE_BYTES else refusal(message.id, message.product, size)
