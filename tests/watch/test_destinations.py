import pytest
from click.testing import CliRunner

from devstack import free_port
from devstack.tail import Tail
from lotwatch.cli import lotwatch
from lotwatch.monitor.embedded import EmbeddedMonitor
from lotwatch.profiles.loader import Profiles
from lotwatch.settings import Settings
from lotwatch.web.server import Server

TOKEN = "a-token-of-enough-length"


@pytest.fixture
def watch(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.csv").write_text("id,fat\nT1,2.5\nT2,3,8\n")
    command = ["watch", str(tmp_path / "in"), "--product", "raw-milk", "--once", "--settle", "0.05"]
    command += ["--data", str(tmp_path / "in" / "journal")]
    return lambda *options: CliRunner().invoke(lotwatch, [*command, *options], catch_exceptions=False)


def test_to_a_server(watch, tmp_path):
    refused = watch("--url", f"http://127.0.0.1:{free_port()}")
    assert (refused.exit_code, "cannot reach" in refused.stderr) == (2, True)
    with (
        EmbeddedMonitor(tmp_path / "data", Settings(live=True), Profiles()) as monitor,
        Server(monitor, "127.0.0.1", 0, token=TOKEN) as server,
    ):
        assert "answered 401" in watch("--url", server.url).stderr
        first, second = (watch("--url", server.url, "--token", TOKEN) for _ in range(2))
        alerts = b"".join(monitor.store.load("alerts").values())
    assert (first.exit_code, "2 sent" in first.stderr) == (1, True)
    assert (second.exit_code, "0 sent" in second.stderr) == (0, True)
    assert b"fat 2.5" in alerts
    assert b"a.csv line 3" in alerts


def test_an_outage_of_kafka_is_reported_with_its_cause(watch, monkeypatch):
    monkeypatch.setattr("lotwatch.streams.topics._CONNECT_MILLISECONDS", 1000)
    assert "ECONNREFUSED" in watch("--broker", f"127.0.0.1:{free_port()}").stderr


def test_to_kafka(watch, kafka, namespace):
    assert "2 sent" in watch("--broker", kafka.address, "--namespace", namespace).stderr
    with Tail(kafka.address, f"{namespace}.results") as tail:
        assert [record["id"] for record in tail.until(lambda records: len(records) == 2)] == ["T1", "T2"]
