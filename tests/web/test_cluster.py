"""The console and the commands in front of a real worker, Kafka and Redis."""

import json

from click.testing import CliRunner

from devstack import Redis, wait_until
from devstack.serve import Serve
from devstack.worker import Worker
from lotwatch.cli import lotwatch
from tests.served import Client, milk


def test_the_same_intake_and_console_front_the_cluster(own, kafka, redis_server, namespace):
    store, broker = ["--redis", redis_server.url, "--namespace", namespace], ["--broker", kafka.address]

    def run(*arguments, **options):
        result = CliRunner().invoke(lotwatch, [*arguments, *store, "--format", "jsonl"], **options)
        assert result.exit_code == 0, result.stderr
        return list(map(json.loads, result.stdout.splitlines()))

    def assessed(records):
        """A busy machine may answer 202 at first, and asking again is safe."""
        return wait_until(
            lambda: (receipt := client.send_samples(records))["pending"] == 0 and receipt, "an answer"
        )

    server = own(Serve(*broker, *store))
    with Client(server.url) as client:
        spectrum = {"start": 1000, "step": 4, "values": [0.1, 0.3, 0.2]}
        early = client.post("/v1/samples", json=milk("A", 2.5, spectrum=spectrum))
        assert (early.status_code, early.json()["pending"]) == (202, 1)

        own(Worker(kafka.address, redis_server.url, namespace, market="cn"))
        [alert] = wait_until(client.alerts, "the alert")
        path = f"/alerts/{alert['alert_id']}"
        wait_until(lambda: "wavenumber" in client.get(path).text, "its sample and spectrum")
        client.post(path, data={"action": "acknowledge", "product": "raw-milk", "by": "lab", "seen": 99})
        assert client.alerts()[0]["state"] == run("alerts", "list")[0]["state"] == "acknowledged"

        assert assessed(milk("B"))["assessments"][0]["level"] == "negligible"
        assert assessed(milk("B", 2.4, revision=2))["assessments"][0]["level"] == "high"
        receipt = assessed([milk("C", "2.5.1"), "nonsense", milk("D")])
        assert [one["id"] for one in receipt["assessments"]] == ["C", "D"]
        assert [one["field"] for one in receipt["rejected"]] == ["protein", None]
        client.post(
            "/upload", data={"product": "raw-milk"}, files={"file": ("a.csv", b"id,protein\nE,2.2\n")}
        )

        record = next(one for one in run("rejected", *broker) if one["sample_id"] == "C")
        run("rejected", "send", "-", *broker, input=json.dumps(record).replace("2.5.1", "2.51"))
        wait_until(
            lambda: {one["sample_id"] for one in client.alerts(level="high")} == set("ABCE"), "the alerts"
        )

        server.kill()
        run("alerts", "close", alert["alert_id"])
        server.start()
        wait_until(lambda: client.get(f"/v1{path}").json()["state"] == "closed", "the console to catch up")
        assert client.get("/healthz").is_success
        assert "lotwatch_assessments" not in client.get("/metrics").text


def test_what_the_console_cannot_read_or_send_raises_an_alert(own, kafka, redis_server, namespace):
    server = own(Serve("--broker", kafka.address, "--redis", redis_server.url, "--namespace", namespace))
    own(Worker(kafka.address, redis_server.url, namespace, market="cn"))
    with Client(server.url) as client:
        table = b"id,time,protein\nshifted,2026-03-02,2,2\nundated,2026-02-30,2.2\n"
        client.post("/upload", data={"product": "raw-milk"}, files={"file": ("a.csv", table)})
        client.post("/v1/samples?product=raw-milk", json=milk("large", padding="x" * 1_000_000))
        wait_until(lambda: client.alerts(kind="rejected"), "the alert")
        rejected = wait_until(lambda: len(found := client.get("/v1/rejected").json()) == 3 and found, "all")
        for cause, record in zip(("bytes", "a.csv line 3", "a.csv line 2"), rejected, strict=True):
            assert (cause in record["cause"], record["assessed"]) == (True, cause == "a.csv line 3")
        [failed] = wait_until(lambda: client.alerts(kind="limits"), "the limit's alert")
        assert failed["sample_id"] == "undated"


def test_a_mistyped_namespace_does_not_pass_for_one_with_no_alerts(redis_server, namespace):
    result = CliRunner().invoke(
        lotwatch, ["alerts", "list", "--redis", redis_server.url, "--namespace", namespace]
    )
    assert (result.exit_code, "--namespace" in result.stderr, result.stdout) == (2, True, "")


def test_the_console_says_when_the_store_is_gone_and_recovers(own, kafka, namespace):
    redis = own(Redis())
    server = own(Serve("--broker", kafka.address, "--redis", redis.url, "--namespace", namespace))
    with Client(server.url) as client:
        redis.kill()
        wait_until(lambda: client.get("/healthz").status_code == 503, "health to fail")
        assert "alerts may be missing: cannot use Redis" in client.get("/").text
        assert client.post("/v1/samples", json=milk("A")).status_code == 202
        redis.start()
        wait_until(lambda: client.get("/healthz").is_success, "health to come back")
