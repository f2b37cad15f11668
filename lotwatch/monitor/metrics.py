"""Prometheus metrics. Counts are read from the committed tallies when scraped, so scoring pays nothing.

Labels are bounded by the limits on products, instruments and regions. Ids and lots are never labels.
"""

import time
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from lotwatch.monitor.monitor import Monitor
from lotwatch.monitor.tally import Outlook, Tally
from lotwatch.records.assessments import LEVELS

_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)
_RISK = {"low": 1, "medium": 2, "high": 3}

# Name -> (help, labels after `product`)
_COUNTERS = {
    "assessments": ("Assessments made.", ["level"]),
    "findings": ("Findings of each detector. Medium and high are atypical.", ["detector", "level"]),
    "rejected": ("Inputs rejected in part or whole.", []),
    "duplicates": ("Inputs that repeated an earlier one exactly.", []),
    "alerts_raised": ("Alerts opened, or raised to another level.", ["kind", "level"]),
}
_GAUGES = {
    "alerts": ("Alerts that are open or acknowledged.", ["kind", "level", "state"]),
    "warming_up": ("1 while a detector has too few samples to judge.", ["detector"]),
    "instrument_last_seen_timestamp_seconds": ("When an instrument's last result came.", ["instrument"]),
    "instrument_drifting": ("1 while an instrument has a drift alert standing.", ["instrument"]),
    "exposure": (
        "A region's latest observed or forecast week. The figure `level` is 1 low, 2 medium or 3 high.",
        ["analyte", "region", "source", "figure"],
    ),
}
_Sample = tuple[str, list[str], float]


class Metrics:
    """`registry` is what a /metrics endpoint serves."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self.registry = registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        rate = Gauge("lotwatch_false_alarm_rate", "The rate that each screen is set to.", registry=registry)
        rate.set(monitor.settings.false_alarm_rate)
        self.progress = Gauge(
            "lotwatch_progress_timestamp_seconds",
            "When the loop last went round, busy or idle.",
            registry=registry,
        )
        self.progress.set(time.time())
        self.latency = Histogram(
            "lotwatch_latency_seconds",
            "From the oldest input of a batch being sent to its alerts being delivered.",
            buckets=_SECONDS,
            registry=registry,
        )

    def watch_lag(self, lag: Callable[[], float]) -> None:
        Gauge(
            "lotwatch_lag_records", "Records waiting for this worker.", registry=self.registry
        ).set_function(lag)

    def collect(self) -> Iterator[Metric]:
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {
            name: kind(f"lotwatch_{name}", text, labels=["product", *labels])
            for kind, listed in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES))
            for name, (text, labels) in listed.items()
        }
        # Each dict is copied in one step, because the monitor changes them from another thread.
        for product, tally in self._monitor.tallies.copy().items():
            for name, labels, value in _of_tally(tally):
                families[name].add_metric([product, *labels], value)
        for product, outlook in self._monitor.outlooks.copy().items():
            for name, labels, value in _of_outlook(outlook):
                families[name].add_metric([product, *labels], value)
        yield from families.values()


def _of_tally(tally: Tally) -> Iterator[_Sample]:
    for level, count in zip(LEVELS, tally.levels, strict=True):
        yield "assessments", [level], count
    for detector, counts in tally.findings.copy().items():
        yield "warming_up", [detector], detector in tally.warming_up
        for level, count in zip(LEVELS, counts, strict=True):
            yield "findings", [detector, level], count
    yield "rejected", [], tally.rejected
    yield "duplicates", [], tally.duplicates
    for name, by_labels in (("alerts_raised", tally.raised), ("alerts", tally.standing)):
        for labels, count in by_labels.copy().items():
            yield name, labels.split(), count
    for instrument, last_seen in tally.instruments.copy().items():
        yield "instrument_last_seen_timestamp_seconds", [instrument], last_seen
        yield "instrument_drifting", [instrument], instrument in tally.drifting


def _of_outlook(outlook: Outlook) -> Iterator[_Sample]:
    for source, lines in (("observed", outlook.observed), ("forecast", outlook.forecast)):
        for line in lines.copy().values():
            figures = getattr(line, source)
            values = {
                name: getattr(figures, name, None) for name in ("mean", "low", "high", "ilcr", "moe", "nipi")
            }
            values |= {"level": _RISK.get(figures.level), "limit": line.limit}
            for figure, value in values.items():
                if value is not None:
                    yield "exposure", [line.analyte, line.region, source, figure], value
