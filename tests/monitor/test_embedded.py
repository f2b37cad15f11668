"""The embedded monitor under kill -9, a full disk, and two processes on one folder."""

import json
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from devstack import wait_until
from devstack.serve import Serve
from lotwatch.errors import StoreError
from lotwatch.records.decoding import decode_messages
from lotwatch.records.messages import Command
from lotwatch.store import inbox
from lotwatch.store.archive import outbox as archive_outbox
from lotwatch.store.archive.reader import AlertFilter, ArchiveReader
from tests.served import Client, embedded, milk, served

# Sends one failing sample, and dies on entering or leaving a method.
DYING = """
import os, signal, sys
from pkgutil import resolve_name
from tests.monitor.test_embedded import embedded, milk, rows

folder, owner, name, when = sys.argv[1:]
monitor, owner = embedded(folder), resolve_name(f"lotwatch.store.{owner}")
method = getattr(owner, name)

def die(*arguments):
    if when == "after":
        method(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)

setattr(owner, name, die)
monitor.submit(rows(milk("A", 2.5))).result()
monitor.tick().result()
"""


def rows(*records):
    return decode_messages([json.dumps(record).encode() for record in records], "test", range(len(records)))


def lot(number):
    """Too few samples of each product to start a screen, so that only the limit raises alerts."""
    return [milk(f"{number}-{n}", 3.3 if n else 2.5, product=f"raw-milk/{number}") for n in range(20)]


def assert_each_counted_once(client, data, lots):
    names = [(record["product"], record["id"]) for number in range(lots) for record in lot(number)]
    reader = ArchiveReader(data)
    assert [one and one.sequence for one in reader.assessments(names)] == [1] * len(names)
    assert reader.assessed() == len(names)
    assert Counter(one["sample_id"] for one in client.alerts()) == {f"{n}-0": 1 for n in range(lots)}
    counts = [
        line for line in client.get("/metrics").text.splitlines() if line.startswith("lotwatch_assessments_t")
    ]
    assert sum(float(line.split()[-1]) for line in counts) == len(names)


@pytest.mark.parametrize(
    ("point", "stored"),
    [
        ("sqlite:SqliteStore commit before", 0),
        ("sqlite:SqliteStore commit after", 1),
        ("archive.writer:Archive add after", 1),
        ("archive.writer:Archive settle after", 1),
    ],
)
def test_a_kill_at_each_point_of_the_commit_loses_and_doubles_nothing(tmp_path, point, stored):
    died = subprocess.run(
        [sys.executable, "-c", DYING, tmp_path, *point.split()], cwd=Path(__file__).parents[2]
    )
    assert died.returncode == -signal.SIGKILL
    with embedded(tmp_path) as monitor:
        reader = ArchiveReader(tmp_path)
        assert (reader.assessed(), reader.count_alerts(AlertFilter())) == (stored, stored)
        assert len(monitor.submit(rows(milk("A", 2.5))).result().duplicates) == stored
        assert (reader.assessed(), reader.count_alerts(AlertFilter())) == (1, 1)
        monitor.tick().result()
        assert monitor.store.load(archive_outbox.TABLE) == {}


def test_a_server_killed_under_load_keeps_all_that_it_answered(own):
    server, timing, answered = own(Serve("--market", "cn")), random.Random(0), 0
    for _ in range(3):
        with Client(server.url) as client, suppress(httpx.TransportError):
            client.send_samples(lot(answered))
            answered += 1
            killer = threading.Timer(timing.uniform(0, 0.2), server.kill)
            killer.start()
            while True:
                client.send_samples(lot(answered))
                answered += 1
        killer.join()
        server.start()
    with Client(server.url) as client:
        client.send_samples(lot(answered))  # Only the one that got no answer is sent again.
        assert_each_counted_once(client, server.data, answered + 1)
    server.stop()
    assert "Traceback" not in server.output()


@pytest.mark.skipif(
    not hasattr(resource, "prlimit"), reason="NOT TESTED: needs Linux to limit another process"
)
def test_writes_that_fail_are_refused_and_it_recovers_without_a_restart(own):
    """A cap on file size makes the system refuse writes as a full disk does, and needs no root."""
    server = own(Serve("--market", "cn"))
    _, unlimited = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
    with Client(server.url) as client:
        client.send_samples(lot(0))
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (4096, unlimited))
        refused = client.post("/v1/samples", json=lot(1))
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
        assert client.get("/healthz").status_code == 503
        page = client.get("/").text
        assert "The monitor is not working" in page
        assert "0-0" in page
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        wait_until(lambda: client.get("/healthz").is_success, "health to come back")
        assert client.send_samples(lot(1))["duplicates"] == 0
        assert_each_counted_once(client, server.data, 2)


@pytest.mark.parametrize("full", ["store", "archive"])
def test_either_file_running_out_of_room_loses_nothing(tmp_path, full):
    with served(tmp_path) as client:
        database = getattr(client.monitor, full)._database
        database.execute("PRAGMA max_page_count = 1")
        answers = (client.post("/v1/samples", json=lot(number)) for number in range(500))
        number, refused = next(pair for pair in enumerate(answers) if not pair[1].is_success)
        assert (refused.status_code, "disk is full" in refused.text) == (503, True)
        database.execute("PRAGMA max_page_count = 1000000")
        client.send_samples(lot(number))
        assert_each_counted_once(client, tmp_path, number + 1)


def test_a_commit_that_is_made_but_reports_failure_keeps_its_outputs(tmp_path, monkeypatch):
    with served(tmp_path) as client:
        commit = client.monitor.store.commit

        def doubtful(changes):
            commit(changes)
            if "tallies" in changes:
                monkeypatch.undo()
                raise StoreError("disk I/O error")

        monkeypatch.setattr(client.monitor.store, "commit", doubtful)
        assert client.post("/v1/samples", json=lot(0)).status_code == 503
        client.send_samples(lot(1))
        assert_each_counted_once(client, tmp_path, 2)


def test_a_job_that_breaks_fails_alone(tmp_path):
    with embedded(tmp_path) as monitor:
        first, broken, last = map(
            monitor.submit, (rows(milk("A")), [*rows(milk("B")), None], rows(milk("B")))
        )
        assert isinstance(broken.exception(), AttributeError)
        assert [job.result().assessments[0].assessment_id for job in (first, last)] == [
            "raw-milk:A:1",
            "raw-milk:B:2",
        ]


def test_a_tick_that_is_due_comes_before_the_waiting_samples(tmp_path):
    started, commands_seen = threading.Event(), []

    def slow_rows():
        started.set()
        inbox.leave(monitor.store, Command("accept", "raw-milk", "lab"))
        time.sleep(1.1)
        yield from rows(milk("A"))

    def waiting_rows():
        commands_seen.append(inbox.waiting(monitor.store))
        yield from rows(milk("B"))

    with embedded(tmp_path) as monitor:
        monitor.submit(slow_rows())
        started.wait()
        monitor.submit(waiting_rows()).result()
    assert commands_seen == [{}]


def test_a_second_process_is_turned_away_and_the_first_goes_on(tmp_path):
    with served(tmp_path) as client:
        command = [
            sys.executable,
            "-m",
            "lotwatch",
            "serve",
            "--market",
            "cn",
            "--port",
            "0",
            "--data",
            tmp_path,
        ]
        second = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert (second.returncode, "another lotwatch is running" in second.stderr) == (2, True)
        client.send_samples(lot(0))
        assert_each_counted_once(client, tmp_path, 1)


def test_a_lost_archive_gets_its_alerts_back_from_the_store(tmp_path):
    with served(tmp_path) as client:
        client.send_samples(lot(0))
        client.monitor.tick().result()
        [alert] = client.alerts()
    (tmp_path / "archive.sqlite").unlink()
    with served(tmp_path) as client:
        assert client.alerts() == [alert]
        assert "below the minimum" in client.get(f"/alerts/{alert['alert_id']}").text
