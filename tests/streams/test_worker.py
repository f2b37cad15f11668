"""One unpatched worker on real Kafka and Redis, and the publishers that it must cope with."""

import json
import shutil
import subprocess
import time
from uuid import uuid4

import numpy as np
import psutil
import pytest
from kafka import KafkaProducer

from devstack import wait_until
from devstack.worker import Worker
from lotwatch.records.messages import Command
from tests.simulated_milk import ANALYTES, composition
from tests.streams.site import PARTITIONS, Site, milk


@pytest.fixture(scope="module")
def running(kafka, redis_server):
    namespace = f"test-{uuid4().hex[:8]}"
    with Site(kafka, redis_server, namespace) as site:
        site.worker = site.enter_context(Worker(kafka.address, redis_server.url, namespace))
        site.fleet.workers.append(site.worker)
        site.raw = KafkaProducer(bootstrap_servers=kafka.address)
        site.callback(site.raw.close)
        yield site


@pytest.fixture
def product():
    return f"raw-milk/{uuid4().hex[:8]}"


def send_raw(site, partition, *payloads, topic="results"):
    for payload in payloads:
        payload = json.dumps(payload).encode() if isinstance(payload, dict) else payload
        key = b"any" if payload is None else None
        site.raw.send(site.kafka.topic(topic), payload, key, partition=partition).get(60)


def table(path, rows, first=0):
    lines = [",".join([f"T{first + at}", *(f"{value:.3f}" for value in row)]) for at, row in enumerate(rows)]
    path.write_text("\n".join([",".join(["id", *ANALYTES]), *lines]))
    return path


def test_null_then_invalid_bytes_then_a_good_result(running, product):
    before = len(running.tail("rejected").to_end())
    send_raw(running, running.partition(product).partition, None, b"\xff\x00\x80\x81\x82", milk(1, product))
    assert len(running.read("assessments", product=product)) == 1
    running.wait_for_no_lag()
    causes = [record["cause"] for record in running.tail("rejected").to_end()[before:]]
    assert [cause.split(":")[0] for cause in causes] == ["the message is empty", "the message is not JSON"]
    assert running.read("alerts", kind="rejected")
    wait_until(lambda: running.worker.metric("lotwatch_lag_records") == 0, "the worker's lag to be 0")
    assert running.worker.get("/healthz") == "ok\n"


def test_records_with_no_key_reach_their_owner_from_any_partition(running, product):
    nameless = json.dumps({"product": product, "results": {"protein": 2.5}})
    for partition in range(PARTITIONS):
        send_raw(running, partition, milk("same", product), nameless.encode(), nameless.encode("utf-16"))
    assert len(running.read("alerts", 2 * PARTITIONS, product=product, kind="limits")) == 2 * PARTITIONS
    wait_until(lambda: running.tally(product).duplicates == PARTITIONS - 1, "the duplicates")
    assert sum(running.tally(product).levels) == 1 + 2 * PARTITIONS


def test_a_revision_that_overtakes_its_first_result_stands(running, product):
    running.send(milk(1, product, protein=2.5) | {"revision": 2}, milk(1, product), milk(2, product))
    running.read("assessments", product=product, id="2")
    latest = running.read("assessments", product=product, id="1")[-1]
    assert (latest["revision"], latest["results"]["protein"], latest["level"]) == (2, 2.5, "high")
    assert running.read("alerts", product=product)[-1]["state"] == "open"


@pytest.mark.skipif(not shutil.which("kcat"), reason="NOT TESTED: kcat is not installed")
@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_kcat_with_its_own_partitioner_and_each_codec(running, product, codec):
    products = [f"{product}-{number}" for number in range(8)]
    lines = [
        f"{name}|{json.dumps(milk(at, name) | {'lot': product})}" for name in products for at in range(20)
    ]
    kcat = [
        "kcat",
        "-P",
        "-b",
        running.kafka.broker,
        "-t",
        running.kafka.topic("results"),
        "-K|",
        "-z",
        codec,
    ]
    subprocess.run(kcat, input="\n".join(lines), text=True, check=True)
    assert len(running.read("assessments", 160, lot=product)) == 160
    assert [sum(running.tally(name).levels) for name in products] == [20] * 8


def test_only_committed_transactions_count_and_their_markers_leave_no_lag(running, product):
    producer = KafkaProducer(bootstrap_servers=running.kafka.broker, transactional_id=product)
    producer.init_transactions()
    for name, end in enumerate([producer.abort_transaction, producer.commit_transaction] * 2):
        producer.begin_transaction()
        producer.send(
            running.kafka.topic("results"), json.dumps(milk(name, product)).encode(), product.encode()
        )
        producer.flush()
        end()
    producer.close()
    assert [record["id"] for record in running.read("assessments", 2, product=product)] == ["1", "3"]
    running.wait_for_no_lag()
    assert sum(running.tally(product).levels) == 2


def test_commands_are_carried_out_from_any_partition_or_rejected(running, product):
    running.send(milk(1, product, protein=2.5))
    [alert] = running.read("alerts", product=product)
    running.send(Command("acknowledge", product, "qa", alert["alert_id"], "held"))
    assert running.read("alerts", product=product, state="acknowledged")[0]["history"][-1]["by"] == "qa"
    elsewhere = (running.partition(product).partition + 1) % PARTITIONS
    close = {"action": "close", "product": product, "by": "qa", "alert_id": alert["alert_id"]}
    send_raw(running, elsewhere, b"close it", close | {"alert_id": "none"}, close, topic="commands")
    assert running.read("alerts", product=product, state="closed")[0]["alert_id"] == alert["alert_id"]
    assert "has no alert" in running.read("rejected", product=product)[0]["cause"]
    assert "not a command" in running.read("rejected", record="close it")[0]["cause"]


def test_a_newly_trained_model_is_taken_up(running, product, run, tmp_path):
    numbers = iter(range(10_000))

    def finding():
        name = str(next(numbers))
        running.send(milk(name, product, **dict(zip(ANALYTES, composition(1)[0].tolist(), strict=True))))
        time.sleep(0.2)
        return running.read("assessments", product=product, id=name)[0]["findings"]["adulteration"]

    assert finding()["status"] == "not_evaluated"
    for version in (1, 2):
        history = table(tmp_path / "history.csv", composition(200, version))
        run("train", "adulteration", history, "--product", product, *running.store_options)
        wait_until(lambda wanted=f"v{version}": finding().get("model") == wanted, "the new model")


def test_a_sample_too_large_to_publish_is_rejected_and_the_rest_are_sent(running, product, run, tmp_path):
    spectrum = {"start": 900, "step": 0.01, "values": [0.123] * 100_000}  # Written longer when it is sent.
    (path := tmp_path / "samples.jsonl").write_text(
        "\n".join(map(json.dumps, [{"id": "wide", "spectrum": spectrum}, milk(1, product)]))
    )
    run("publish", path, "--product", product, *running.options[:2], *running.options[-2:], exit_code=1)
    assert "the limit is 1,000,000" in running.read("rejected", product=product, sample_id="wide")[0]["cause"]
    assert running.read("assessments", product=product, id="1")


def wait_for_fits(worker):
    def spent():
        time.sleep(0.1)
        children = psutil.Process(worker.pid).children()
        return [sum(child.cpu_times()) for child in children if child.status() == psutil.STATUS_SLEEPING]

    wait_until(lambda: len(now := spent()) >= 2 and now == spent() == spent(), "the trainer to be idle")


def test_a_file_gets_the_verdicts_of_score_where_no_refit_is_late(running, product, run, tmp_path):
    rows = composition(150)
    rows[[70, 120]] *= np.array([1, 0.8, 1, 1, 1])
    whole = table(tmp_path / "whole.csv", rows)
    scored = run("score", whole, "--product", product, "--format", "jsonl", "--data", tmp_path / "none")
    expected = list(map(json.loads, scored.stdout.splitlines()))
    # A refit takes over 16 samples after it starts, so with these pauses it is never late.
    for first in range(0, len(rows), 15):
        part = table(tmp_path / "part.csv", rows[first : first + 15], first)
        run("publish", part, "--product", product, *running.options[:2], *running.options[-2:])
        streamed = running.read("assessments", first + 15, product=product)
        wait_for_fits(running.worker)
    assert streamed == expected
    assert len({record["findings"]["contamination"].get("model") for record in streamed}) > 2
    assert streamed[120]["findings"]["contamination"]["status"] == "atypical"


def test_doctor_finds_a_running_deployment_sound(running, doctor):
    checks = doctor(*running.options)
    assert checks["workers"] == "ok: 1 running"
    assert checks["offsets"].startswith("ok")
    assert [name for name, text in checks.items() if not text.startswith("ok")] == ["replication"]
