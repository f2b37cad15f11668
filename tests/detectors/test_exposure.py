"""The stream's side, on a clock of the test's own. All results are simulated."""

import random
from concurrent.futures import Executor, Future
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lotwatch.detectors.base import Context
from lotwatch.detectors.exposure import ExposureWatch, archive, bulletin, counting
from lotwatch.detectors.exposure.review import review
from lotwatch.detectors.exposure.series import build_series
from lotwatch.detectors.exposure.subject import subject_of
from lotwatch.models.exposure.tally import merge
from lotwatch.profiles.loader import Profiles
from lotwatch.records.batch import batch_of
from lotwatch.records.measurements import read_cell
from lotwatch.records.samples import Sample
from lotwatch.settings import Settings
from lotwatch.store.state import State

OIL = Profiles().of("edible-oil")


def noon(week, year=2024, weekday=3):
    return datetime.fromisocalendar(year, week, weekday).replace(hour=12, tzinfo=UTC).timestamp()


def result(week, value, region="Hebei", year=2024, time=None):
    descriptors = {"region": region} if region else {}
    return Sample("", time or noon(week, year), 1, descriptors, {"bap": read_cell(value)})


class Trainer(Executor):
    """Runs a job at once, unless it is held."""

    def __init__(self):
        self.held, self.jobs = False, []

    def submit(self, function, *arguments):
        future = Future()
        self.jobs.append(future)
        if not self.held:
            future.set_result(function(*arguments))
        return future


class Stream:
    def __init__(self, now=None, **chosen):
        self.now = now or noon(30, 2026)
        self.settings = Settings(live=True, **chosen)
        self.stored, self.published, self.notices, self.trainer = {}, [], [], Trainer()
        self.restart()

    def restart(self):
        state = State(dict(self.stored))
        self.context = Context("edible-oil", OIL, self.settings, state, None, self.trainer)
        self.context.notices, self.context.forecasts = self.notices, self.published
        self.watch = ExposureWatch(self.context)

    def send(self, *samples, replacing=None):
        batch = batch_of(samples, {"bap": "µg/kg"})
        batch.earlier = {0: replacing} if replacing else {}
        self.watch.assess(batch)
        return self.commit()

    def commit(self):
        changes = self.context.state.drain()
        self.stored = {key: value for key, value in (self.stored | changes).items() if value is not None}
        return sum(len(value or b"") for value in changes.values())

    def tick(self, seconds=10):
        for _ in range(seconds):
            self.now += 1
            self.watch.tick(self.now)
            self.commit()

    def lines(self, region="Hebei"):
        return {line.week: line for line in self.published if line.region == region}

    def observed(self):
        latest = {(line.region, line.week): line.observed for line in self.published}
        return {key: figures for key, figures in latest.items() if figures}

    def alerts(self, kind="exposure"):
        latest = {notice.subject: notice for notice in self.notices if notice.kind == kind}
        return {subject: notice for subject, notice in latest.items() if notice.level}


def half_year(seed=0):
    rng = random.Random(seed)
    values = [lambda: round(rng.lognormvariate(-0.5, 0.6), 2), lambda: "<0.2"]
    regions = ["Hebei", "Anhui", "Hunan"]
    return [
        result(week, values[rng.random() < 0.3](), rng.choice(regions))
        for week in range(1, 25)
        for _ in range(9)
    ]


def test_a_later_week_closes_the_one_before_and_the_clock_closes_the_last():
    stream = Stream(now=noon(11))
    stream.send(result(10, 0.4), result(11, 0.5))
    stream.tick()
    assert list(stream.observed()) == [("Hebei", "2024-W10")]
    assert stream.lines()["2024-W11"].forecast.method == "smoothing"
    stream.now = noon(14)
    stream.tick()
    lines = stream.lines()
    assert lines["2024-W11"].observed.mean == 0.5
    assert lines["2024-W11"].forecast.mean == pytest.approx(0.4)
    assert [lines[f"2024-W{week}"].observed for week in (12, 13, 14)] == [None] * 3
    assert lines["2024-W14"].forecast


def test_results_of_the_running_week_alone_publish_nothing():
    stream = Stream(now=noon(10, weekday=7))
    stream.send(result(11, 0.4, time=noon(11, weekday=1) - 3600))
    stream.tick()
    stream.send(result(10, 0.4))
    stream.tick()
    assert stream.published == []


def test_a_replay_ends_at_its_own_last_week_and_keeps_its_gaps():
    stream = Stream()
    stream.send(*(result(week, 0.4, year=2020) for week in (50, 53)), result(2, 0.4, year=2021))
    stream.tick()
    weeks = {week: bool(line.observed) for week, line in sorted(stream.lines().items())}
    assert list(weeks) == ["2020-W50", "2020-W51", "2020-W52", "2020-W53", "2021-W01", "2021-W02", "2021-W03"]
    assert list(weeks.values()) == [True, False, False, True, False, True, False]


def test_a_late_result_revises_its_week_and_leaves_that_weeks_forecast():
    stream = Stream()
    stream.send(*(result(week, 0.4) for week in (8, 9, 10, 11)))
    stream.tick()
    before = stream.lines()
    stream.send(result(9, 0.8, "  HEBEI"))
    stream.tick()
    after = stream.lines()
    assert (after["2024-W09"].observed.samples, after["2024-W09"].observed.mean) == (2, 0.6)
    assert after["2024-W09"].forecast_id == before["2024-W09"].forecast_id
    assert after["2024-W09"].revision == before["2024-W09"].revision + 1
    assert after["2024-W10"] == before["2024-W10"]
    assert after["2024-W12"].forecast.mean > before["2024-W12"].forecast.mean


def test_a_correction_counts_once_and_withdraws_the_alert():
    stream = Stream()
    stream.send(result(9, 0.4), result(10, 30), result(10, 0.4))
    stream.tick()
    assert stream.alerts()["bap in Hebei, 2024-W10"].level == "high"
    assert "forecast" in stream.alerts()["bap in Hebei, 2024-W11"].reasons[0].text
    stream.restart()
    stream.send(result(10, 0.2), replacing=result(10, 30))
    stream.tick()
    assert (stream.observed()["Hebei", "2024-W10"].samples, stream.alerts()) == (2, {})


@pytest.mark.parametrize("corrected", [result(10, 30, "Anhui"), result(8, 30), result(10, None)])
def test_a_week_that_a_correction_empties_is_published_as_empty(corrected):
    stream = Stream()
    stream.send(result(10, 30))
    stream.tick()
    stream.send(corrected, replacing=result(10, 30))
    stream.tick()
    assert stream.lines()["2024-W10"].observed is None
    assert "bap in Hebei, 2024-W10" not in stream.alerts()


def test_a_worsening_level_alerts_and_a_steady_medium_does_not():
    stream = Stream()
    stream.send(result(9, 0.4), result(10, 1.6), result(11, 1.6))
    stream.tick()
    [(subject, alert)] = stream.alerts().items()
    assert (subject, alert.level, alert.region) == ("bap in Hebei, 2024-W10", "medium", "Hebei")
    assert "up from low" in alert.reasons[0].text


def test_the_riskiest_cluster_of_clean_oil_raises_no_alert_and_masks_none():
    stream = Stream()
    stream.send(*(result(week, 0.3 + 0.5 * (week % 3 == 1) + week / 1000) for week in range(1, 41)))
    stream.tick()
    assert stream.lines()["2024-W40"].observed.level == "medium"
    assert stream.alerts() == {}
    stream.send(result(41, 1.6))
    stream.tick()
    assert stream.alerts()["bap in Hebei, 2024-W41"].level == "medium"


def test_a_conflict_settled_after_a_restart_takes_back_the_result_that_counted():
    stream, first = Stream(), result(10, 1)
    stream.send(first)
    batch = batch_of([first], {"bap": "µg/kg"})
    batch.earlier, batch.rivals = {0: first}, {0: [result(10, 50)]}
    stream.watch.assess(batch)
    stream.tick()
    assert stream.lines()["2024-W10"].observed.mean == 50
    stream.restart()
    stream.send(result(10, 0.5), replacing=first)
    stream.tick()
    assert (stream.lines()["2024-W10"].observed.mean, stream.alerts()) == (0.5, {})


def test_a_history_adds_only_the_days_that_were_not_counted():
    stream = Stream()
    stream.send(result(9, 0.4))
    history = batch_of([result(8, 0.2), result(9, 0.4), result(9, 0.6, "Anhui")], {"bap": "µg/kg"})
    for _ in range(2):
        stream.watch.learn(history)
    stream.tick()
    assert {key: figures.samples for key, figures in stream.observed().items()} == {
        ("Hebei", "2024-W08"): 1,
        ("Hebei", "2024-W09"): 1,
        ("Anhui", "2024-W09"): 1,
    }


def test_a_replayed_episode_is_one_alert():
    stream = Stream()
    stream.send(*(result(week, 9 if 3 <= week <= 9 else 0.2) for week in range(1, 21)))
    stream.tick()
    assert list(stream.alerts()) == ["bap in Hebei, 2024-W03"]


def test_coarse_non_detects_are_never_high():
    stream = Stream()
    stream.send(result(9, "<5"), result(10, "<5"))
    stream.tick()
    assert stream.lines()["2024-W10"].observed.level == stream.lines()["2024-W11"].forecast.level == "medium"


@pytest.mark.parametrize(
    ("stray", "cause"),
    [
        (result(5, 50, year=2999), "future"),
        (result(5, 50, year=2026), "check the year"),
        (result(5, 50, year=1924), "check the year"),
        (result(5, 50, region=None), "no region"),
        (result(5, 50, time=float("nan")), "no time"),
        (result(5, "positive"), "no concentration"),
    ],
)
def test_a_stray_result_distorts_nothing_and_is_reported(stray, cause):
    clean, stream = Stream(), Stream()
    clean.send(*half_year())
    stream.send(stray, *half_year())
    clean.tick()
    stream.tick()
    assert stream.published == clean.published
    [alert] = stream.alerts("left-out").values()
    assert cause in alert.reasons[0].text


def test_order_batching_and_restarts_change_no_figure(monkeypatch):
    monkeypatch.setattr(bulletin, "LINES_A_TICK", 20)
    whole, pieces = Stream(), Stream()
    whole.send(*half_year())
    whole.tick()
    for number, sample in enumerate(random.Random(1).sample(half_year(), len(half_year()))):
        pieces.send(sample)
        if number % 20 == 0:
            pieces.tick(1)
        if number % 50 == 7:
            pieces.restart()
    pieces.tick()
    assert pieces.observed() == whole.observed()
    assert pieces.lines()["2024-W25"].forecast == whole.lines()["2024-W25"].forecast
    assert any(figures.cluster for figures in whole.observed().values())


def test_a_restart_repeats_nothing():
    stream = Stream()
    stream.send(*half_year(), result(5, 1, region=None))
    stream.tick()
    counts = len(stream.published), len(stream.notices), len(stream.trainer.jobs)
    stream.restart()
    stream.tick()
    assert (len(stream.published), len(stream.notices), len(stream.trainer.jobs)) == counts


def test_weeks_go_on_while_the_trainer_is_busy_or_fails():
    stream = Stream()
    stream.trainer.held = True
    for week in (9, 10):
        stream.send(result(week, 0.4))
        stream.tick()
    assert (len(stream.observed()), len(stream.trainer.jobs)) == (2, 1)
    stream.trainer.jobs[0].set_exception(MemoryError())
    stream.trainer.held = False
    stream.tick()
    assert stream.alerts("forecast-failed")
    stream.tick(60)
    assert stream.lines()["2024-W11"].forecast
    assert not stream.alerts("forecast-failed")


def test_a_batch_writes_little_and_old_weeks_are_forgotten(monkeypatch):
    monkeypatch.setattr(archive, "MAX_REGION_WEEKS", 8)
    stream = Stream()
    for week in range(1, 25):
        written = stream.send(result(week, 0.4))
        stream.tick(2)
    assert written < 200
    assert len(stream.stored) < 20
    stream.send(result(2, 50))
    stream.tick()
    assert [figures.mean for figures in stream.observed().values()] == [0.4] * 24
    assert "older than" in next(iter(stream.alerts("left-out")))


def test_regions_and_a_weeks_distinct_values_are_bounded(monkeypatch):
    monkeypatch.setattr(counting, "MAX_REGIONS", 2)
    monkeypatch.setattr(archive, "MAX_ROWS", 2)
    stream = Stream()
    for _ in range(2):
        stream.send(*(result(9, 0.4, region) for region in "abc"))
        stream.tick()
    assert {key[0]: figures.samples for key, figures in stream.observed().items()} == {"a": 1, "b": 1}
    assert len(stream.alerts("left-out")) == 2


def test_weeks_follow_the_chosen_time_zone():
    zone = ZoneInfo("Asia/Shanghai")
    stream = Stream(zone=zone)
    monday = datetime.combine(date.fromisocalendar(2024, 10, 1), datetime.min.time(), zone).timestamp()
    stream.send(result(0, 0.4, time=monday - 1), result(0, 0.8, time=monday))
    stream.tick()
    assert {key[1]: figures.mean for key, figures in stream.observed().items()} == {
        "2024-W09": 0.4,
        "2024-W10": 0.8,
    }


def test_results_that_confirm_a_forecast_reopen_its_alert():
    stream = Stream()
    for week in (9, 10, 10):
        stream.send(result(week, 30))
        stream.tick()
    reopened = [notice.reopen for notice in stream.notices if notice.subject == "bap in Hebei, 2024-W10"]
    assert reopened == [False, True, False]


any_result = st.builds(
    result,
    st.integers(1, 25),
    st.sampled_from([0, 1e-9, 0.3, 2, 1e9, "<0.2", "<5", "ND", ">100"]),
    st.sampled_from(["Hebei", "Anhui", None]),
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(any_result, st.none() | any_result, st.integers(0, 5)), min_size=1, max_size=25))
def test_any_run_of_results_and_corrections_ends_at_the_figures_of_a_file(events):
    stream = Stream()
    for sample, _, pause in events:
        stream.send(sample)
        stream.tick(pause)
    for sample, correction, pause in events:
        if correction:
            stream.send(correction, replacing=sample)
            stream.tick(pause)
    stream.tick()

    regions = counting.Regions([])
    final = batch_of([correction or sample for sample, correction, _ in events], {})
    tallies, _ = counting.count_changes(final, "bap", regions, UTC, stream.now, {})
    series, _ = build_series(merge(tallies), regions.names, 0.2)
    lines, _ = review(subject_of("edible-oil", "bap", OIL, None, None), series, series.weeks.first_week)
    assert stream.observed() == {(line.region, line.week): line.observed for line in lines if line.observed}
    for made in (line.forecast for line in [*lines, *stream.published] if line.forecast):
        assert 0 <= made.low <= made.mean <= made.high < 1e40
