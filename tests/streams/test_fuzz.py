"""Whatever a message holds, it ends as an assessment or a rejected record, and never stops a worker."""

import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lotwatch.monitor.monitor import Monitor
from lotwatch.monitor.trainers import InlineTrainer, Trainers
from lotwatch.profiles.loader import Profiles
from lotwatch.records.encoding import encode
from lotwatch.records.messages import Command, SampleMessage
from lotwatch.settings import Settings
from lotwatch.store.sqlite import SqliteStore
from lotwatch.streams.connection import Kafka
from lotwatch.streams.parcels import packed, parcels_of, unpacked
from lotwatch.streams.routing import Fetched, Router
from lotwatch.streams.topics import INPUTS, Topic, partition_of
from tests.plant import milk

PROFILES = Profiles()
PARTITIONS = 3

TIMES = ["2026-03-02T06:14:00Z", "0001-01-01", "9999-12-31T23:59:59-12:00"]
WORDS = st.sampled_from(
    [*TIMES, "<0.02", "ND", ">1e999", "positive", "°T", "\ud800", "/", "accept", "milk (salt"]
)
KEYS = st.sampled_from(
    ["fat", "bap", "aflatoxin_m1", "value", "unit", "uncertainty", "values", "start", "step"]
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6) | WORDS
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS | WORDS, inner, max_size=4),
    max_leaves=8,
)
PRODUCTS = st.sampled_from(["raw-milk", "Edible Oil", "tea", "unknown", "unknown/1"]) | LEAVES
SAMPLES = st.builds(
    dict.__or__,
    st.fixed_dictionaries({"product": PRODUCTS, "results": st.dictionaries(KEYS, VALUES, max_size=3)}),
    st.dictionaries(st.sampled_from(SampleMessage.__struct_fields__), VALUES, max_size=2),
)
COMMANDS = st.builds(
    dict.__or__,
    st.fixed_dictionaries({"action": st.just("close"), "product": PRODUCTS, "by": st.just("qa")}),
    st.dictionaries(st.sampled_from(Command.__struct_fields__), VALUES, max_size=2),
)
ENCODINGS = st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
PAYLOADS = st.one_of(
    st.none() | st.binary(max_size=12),
    *(st.builds(lambda m, e: json.dumps(m).encode(e), kind, ENCODINGS) for kind in (SAMPLES, COMMANDS)),
)


@settings(derandomize=True, max_examples=400, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(["results", "results", "commands"]), PAYLOADS)
def test_every_message_has_an_outcome_after_at_most_one_hop(topic, payload):
    trainers = Trainers(InlineTrainer(), InlineTrainer())
    monitor = Monitor(Settings(), PROFILES, SqliteStore(), trainers=trainers)
    router = Router(monitor, Kafka("unused"), dict.fromkeys(INPUTS, Topic("id", PARTITIONS)), lambda: None)
    parcels = router.take(topic, 0, Fetched(0, 1, [0], [payload], 0))
    if parcels[0].topic == topic:
        [sent_on] = parcels
        owner = partition_of(sent_on.product, PARTITIONS)
        parcels = router.take(topic, owner, Fetched(0, 1, [0], sent_on.values, 0))
    monitor.store.commit(monitor.drain())
    topics = {parcel.topic for parcel in parcels}
    assert topics & {"assessments", "rejected"}
    assert topic not in topics
    records = [json.loads(value) for parcel in parcels for value in parcel.values]
    assert "failure" not in [record.get("kind") for record in records]


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(PAYLOADS, max_size=8))
def test_assessments_that_wait_as_columns_come_out_the_same(payloads):
    usual = [json.dumps(one).encode() for one in milk(600, product="raw-milk", lot="L1")]
    monitor = Monitor(Settings(), PROFILES, SqliteStore())
    monitor.step(monitor.decode(usual[:70], "offset", range(70)))
    given = usual[70:] + payloads
    outputs = monitor.step(monitor.decode(given, "offset", range(len(given))))
    stored = [parcel for parcel in unpacked(packed(parcels_of(outputs))) if parcel.topic == "assessments"]
    assert all(parcel.columns for parcel in stored)
    assert [parcel.records() for parcel in stored] == [
        list(map(encode, p.assessments)) for p in outputs.judged
    ]


def test_a_message_that_is_sent_on_never_outgrows_the_limit():
    message = {"product": "raw-milk", "results": {"fat": 3.9}, "note": "奶" * 490_000}
    payload = json.dumps(message, ensure_ascii=False).encode("utf-16")
    monitor = Monitor(Settings(), PROFILES, SqliteStore())
    router = Router(monitor, Kafka("unused"), dict.fromkeys(INPUTS, Topic("id", PARTITIONS)), lambda: None)
    elsewhere = (partition_of("raw-milk", PARTITIONS) + 1) % PARTITIONS
    [parcel] = router.take("results", elsewhere, Fetched(0, 1, [0], [payload], 0))
    assert parcel.values == [payload]
