"""One product's state, and its part of the step."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from difflib import get_close_matches
from typing import TypeVar

import msgspec
import numpy as np

from lotwatch.detectors.base import Context, Detector, Notice, Verdicts, no_verdicts
from lotwatch.detectors.registry import DETECTORS, FORECASTERS
from lotwatch.detectors.verdicts import place
from lotwatch.errors import LotwatchError, StoreError
from lotwatch.monitor.alert_book import AlertBook, Case
from lotwatch.monitor.ledger import Admitted, Ledger
from lotwatch.monitor.outputs import Outputs, rejections_of
from lotwatch.monitor.recurrence import Recurrence
from lotwatch.monitor.tally import Tally
from lotwatch.profiles.intake import Intake
from lotwatch.records.alerts import STANDING
from lotwatch.records.assessments import HIGH, LEVELS, MEDIUM, Reason, Rejected, not_evaluated
from lotwatch.records.batch import Batch
from lotwatch.records.judged import Judged
from lotwatch.records.measurements import INVALID, MISSING
from lotwatch.records.messages import Command
from lotwatch.records.rows import Rows
from lotwatch.store.base import Store

log = logging.getLogger(__name__)

T = TypeVar("T")

HISTORY = "contamination"  # The name that a history file is stored under, among the trained models.

_CONTROL = not_evaluated("a control sample: it is used only to watch its instrument")
_FAILED = not_evaluated("this detector failed; the alert about it says why")


class _Memory(msgspec.Struct):
    analytes: dict[str, str] = {}
    told_no_profile: bool = False
    history_learnt: str | None = None


class Product:
    """Without a `forecast_trainer` it only assesses: there are no forecasts, and samples raise no alerts."""

    def __init__(
        self, context: Context, store: Store, tally: Tally, forecast_trainer: Executor | None
    ) -> None:
        self.context, self.tally = context, tally
        self._raises_alerts = forecast_trainer is not None
        self._memory = context.state.take("product", _Memory) or _Memory()
        self._rejections = context.state.take("rejections", int) or 0
        self.intake = Intake(context.profile, self._memory.analytes)
        self.ledger = Ledger(context.state, context.settings.remembered_ids)
        self.alerts = AlertBook(context.product, context.profile, store, tally)
        self._recurrence = Recurrence(context.state, context.settings.false_alarm_rate)
        self.detectors = [kind(context) for kind in DETECTORS]
        if forecast_trainer:
            self.detectors += [kind(replace(context, trainer=forecast_trainer)) for kind in FORECASTERS]

    def step(self, rows: Rows, outputs: Outputs) -> None:
        self._learn_stored_history()
        batch, checked_rows, faults = self.intake.check(rows, keep_invalid=True)
        admitted = self._admit(batch, outputs)
        assessed = checked_rows[admitted.rows]
        if faults:
            valid = checked_rows[batch.has_content()]
            self.reject(rejections_of(rows, faults, {*valid.tolist(), *assessed.tolist()}), outputs)
        if len(assessed):
            self._assess(admitted, rows.lines[assessed], outputs)
        self.tally.hear_from(set(filter(None, rows.descriptors.get("instrument", ()))), time.time())
        if self.intake.known:
            self.context.state.put("product", self._memory)
        self._flush(outputs)

    def learn(self, history: Batch) -> None:
        """Take these samples as normal, in place of any history that is stored."""
        stored = self.context.models.active(self.context.product, HISTORY, Batch)
        self._memory.history_learnt = stored.name if stored else None
        self.context.state.put("product", self._memory)
        self.intake.adopt_units(history.units)
        samples = history.take(np.flatnonzero(~history.controls))
        for detector in self.detectors:
            self._guarded(detector, detector.learn, history if detector.sees_controls else samples)

    def tick(self, now: float, outputs: Outputs) -> None:
        for detector in self.detectors:
            self._guarded(detector, detector.tick, now)
        self._flush(outputs)

    def command(self, command: Command, outputs: Outputs) -> None:
        if command.action != "accept":
            outputs.alerts += self.alerts.on_command(command)
            return
        accepted = [detector.name for detector in self.detectors if detector.accept()]
        if not accepted:
            raise LotwatchError(
                f"{self.context.product} is in no run of atypical samples, so nothing changed"
            )
        self._recurrence.clear()
        self._flush(outputs)
        # A closed alert, so that who moved the reference, when and why is kept with the rest.
        reason = Reason(f"the current samples were accepted as the new normal for: {', '.join(accepted)}")
        [record] = self.alerts.on_notices([Notice("reference", str(time.time_ns()), "low", (reason,))])
        outputs.alerts += self.alerts.on_command(
            Command("close", record.product, command.by, record.alert_id, command.why)
        )

    def reject(self, rejected: list[Rejected], outputs: Outputs) -> None:
        """They share one alert, which is sent again each time their number doubles."""
        outputs.rejected += rejected
        self.tally.rejected += len(rejected)
        alert = self.alerts.about("rejected", "")
        before = self._rejections if alert and alert.state in STANDING else 0
        self._rejections = before + len(rejected)
        self.context.state.put("rejections", self._rejections)
        if self._rejections.bit_length() > before.bit_length():
            count = "a record was" if self._rejections == 1 else f"at least {self._rejections:,} records were"
            reasons = Reason(f"{count} rejected"), Reason(f"{rejected[-1].source}, {rejected[-1].cause}")
            outputs.alerts += self.alerts.on_notices([Notice("rejected", "", "medium", reasons, reopen=True)])

    def _admit(self, batch: Batch, outputs: Outputs) -> Admitted:
        """A report that is all invalid is remembered, and assessed only as part of a sample with more."""
        admitted = self.ledger.admit(batch)
        if len(admitted.batch) < len(batch):
            repeats = np.setdiff1d(np.flatnonzero(~_all_invalid(batch)), admitted.rows).tolist()
            self.tally.duplicates += len(repeats)
            outputs.duplicates += [(self.context.product, batch.ids[row]) for row in repeats]
        ruined = _all_invalid(admitted.batch)
        return admitted.take(np.flatnonzero(~ruined)) if ruined.any() else admitted

    def _assess(self, admitted: Admitted, lines: np.ndarray, outputs: Outputs) -> None:
        batch = admitted.batch
        verdicts = self._verdicts(batch)
        self._raise_recurring(batch, verdicts)
        table = np.array([verdict.levels for verdict in verdicts.values()])
        levels = table.max(axis=0)
        findings = {name: verdict.findings for name, verdict in verdicts.items()}
        bare = msgspec.structs.replace(batch, spectra=None, labels=None, earlier={}, rivals={})
        judged = Judged(
            self.context.product, bare, lines, admitted.numbers, admitted.sequences, levels, findings
        )
        outputs.judged.append(judged)
        self._count(self.tally.levels, levels)
        for name, verdict in verdicts.items():
            counts = self.tally.findings.setdefault(name, [0] * len(LEVELS))
            self._count(counts, verdict.levels)
            counts[0] -= sum(
                verdict.findings[row] is None for row in np.flatnonzero(verdict.levels == 0).tolist()
            )
        if self._raises_alerts:
            rows = sorted(
                {*np.flatnonzero((levels >= MEDIUM) | (batch.revisions > 1)).tolist(), *batch.earlier}
            )
            assessments = judged.take(np.array(rows)).assessments if rows else []
            cases = [
                Case(
                    assessment,
                    dict(zip(verdicts, table[:, row].tolist(), strict=True)),
                    admitted.revised.item(row),
                    bool(batch.spectra and batch.spectra[row]),
                )
                for row, assessment in zip(rows, assessments, strict=True)
            ]
            outputs.alerts += self.alerts.on_assessments(cases)

    @staticmethod
    def _count(counts: list[int], levels: np.ndarray) -> None:
        for level, count in enumerate(np.bincount(levels).tolist()):
            counts[level] += count

    def _verdicts(self, batch: Batch) -> dict[str, Verdicts]:
        food_rows = np.flatnonzero(~batch.controls)
        food = batch if len(food_rows) == len(batch) else batch.take(food_rows)
        verdicts = {"limits": no_verdicts(len(batch), _CONTROL)}
        for detector in self.detectors:
            given = batch if detector.sees_controls else food
            if not len(given):
                continue
            failed = no_verdicts(len(given), _FAILED)
            if (verdict := self._guarded(detector, detector.assess, given, failed)) is None:
                continue
            if given is batch:
                verdicts[detector.name] = verdict
            else:
                place(verdicts.setdefault(detector.name, no_verdicts(len(batch))), food_rows, verdict)
        return verdicts

    def _guarded(
        self, detector: Detector, method: Callable[..., T | None], given: object, otherwise: T | None = None
    ) -> T | None:
        """One detector's fault must not stop the others, nor pass unseen."""
        try:
            return method(given)
        except StoreError:
            raise
        except Exception as error:
            log.exception("%s: the %s detector failed", self.context.product, detector.name)
            reason = Reason(
                f"the {detector.name} detector failed: {type(error).__name__}: {str(error)[:300]}"
            )
            self.context.notices.append(Notice("failure", detector.name, "high", (reason,), reopen=True))
            return otherwise

    def _raise_recurring(self, batch: Batch, verdicts: dict[str, Verdicts]) -> None:
        screens = [verdict for name, verdict in verdicts.items() if name != "limits"]
        if not screens or not batch.descriptors:
            return
        atypical = np.max([screen.levels for screen in screens], axis=0) >= MEDIUM
        for row, text in self._recurrence.check(batch, atypical.tolist()).items():
            for screen in screens:
                if screen.levels[row] >= MEDIUM and (finding := screen.findings[row]):
                    screen.levels[row] = HIGH
                    reasons = (*finding.reasons, Reason(text, code="recurring"))
                    screen.findings[row] = msgspec.structs.replace(finding, reasons=reasons)

    def _learn_stored_history(self) -> None:
        stored = self.context.models.active(self.context.product, HISTORY, Batch)
        if stored and stored.name != self._memory.history_learnt:
            self.learn(stored.model)

    def tell_of_no_profile(self, known: list[str], outputs: Outputs) -> None:
        """Once, when the first results have come."""
        if self.intake.known and not self.context.profile.name and not self._memory.told_no_profile:
            self._memory.told_no_profile = True
            close = get_close_matches(self.context.product.partition("/")[0], known, 1, 0.75)
            advice = f"did you mean {close[0]}?" if close else "give one with --profile"
            reason = Reason(f"{self.context.product} has no profile, so no limits are checked; {advice}")
            outputs.alerts += self.alerts.on_notices([Notice("profile", "", "medium", (reason,))])

    def _flush(self, outputs: Outputs) -> None:
        context = self.context
        if context.notices:
            outputs.alerts += self.alerts.on_notices(context.notices)
            context.notices.clear()
        outputs.forecasts += context.forecasts
        context.forecasts.clear()
        self.tally.warming_up = [detector.name for detector in self.detectors if detector.warming_up()]


def _all_invalid(batch: Batch) -> np.ndarray:
    if batch.kinds.max(initial=MISSING) < INVALID:
        return np.zeros(len(batch), bool)
    return np.asarray(batch.kinds.any(axis=1) & ~batch.has_content())
