"""Copies the cluster's outputs from Kafka into the archive: the console is one more consumer."""

import logging
import threading
import time
from collections import defaultdict
from contextlib import closing
from typing import Any

from kafka import TopicPartition
from kafka.errors import KafkaError

from lotwatch.errors import LotwatchError
from lotwatch.records.alerts import Alert
from lotwatch.records.assessments import Assessment, Rejected
from lotwatch.records.decoding import decode_messages
from lotwatch.records.forecasts import Forecast
from lotwatch.store.alerts import all_alerts
from lotwatch.store.archive.parcel import Parcel, blocks_of, spectra_of
from lotwatch.store.archive.writer import Archive
from lotwatch.store.base import Store
from lotwatch.streams.connection import Kafka
from lotwatch.streams.topics import OUTPUTS, Topic, admin, describe, ensure_topics
from lotwatch.web.consuming import consumer_of, decoded

log = logging.getLogger(__name__)

_CHECK_SECONDS = 5
_MATCH_SECONDS = 300


def assessed_position(product: str) -> str:
    """The archive's position that counts a product's assessments, as its tally does."""
    return f"assessed {product}"


class Follower:
    """`failure` says why the archive may be behind, if it may."""

    def __init__(self, kafka: Kafka, store: Store, archive: Archive) -> None:
        self.kafka, self.store, self.archive = kafka, store, archive
        self.topics = ensure_topics(kafka)
        self.failure: str | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="follower", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._follow(ensure_topics(self.kafka))
            except Exception as error:
                if str(error) != self.failure:
                    log.error("%s", error, exc_info=not isinstance(error, LotwatchError | KafkaError))
                self.failure = str(error)
                self._stopping.wait(1)

    def _follow(self, topics: dict[str, Topic]) -> None:
        """Until the topics change, or it is time to compare the alerts with the store's again."""
        self.topics = topics
        self.archive.match_alerts(all_alerts(self.store))
        names = {
            TopicPartition(self.kafka.topic(name), number): (name, f"{topics[name].id}/{number}")
            for name in (*OUTPUTS, "spectra")
            for number in range(topics[name].partitions)
        }
        positions, until = self.archive.positions(), time.monotonic() + _MATCH_SECONDS
        with admin(self.kafka) as client, closing(consumer_of(self.kafka)) as consumer:
            consumer.assign(list(names))
            for place, (_, position) in names.items():
                consumer.seek(place, positions.get(position, 0))
            # A consumer waits for a lost broker in silence, and these questions do not.
            while time.monotonic() < until and describe(client, self.kafka) == topics:
                self.store.read("meta", ["format"])
                self.archive.settle()
                self.failure, next_check = None, time.monotonic() + _CHECK_SECONDS
                while time.monotonic() < next_check:
                    if self._stopping.is_set():
                        return
                    if polled := consumer.poll(200):
                        self._add({names[place]: records for place, records in polled.items()})

    def _add(self, polled: dict[tuple[str, str], list[Any]]) -> None:
        payloads: dict[str, list[bytes]] = defaultdict(list)
        for (name, _), records in polled.items():
            payloads[name] += [record.value for record in records]
        assessments, spectra = list(decoded(payloads["assessments"], Assessment)), payloads["spectra"]
        parcel = Parcel(
            blocks_of(assessments),
            list(decoded(payloads["alerts"], Alert)),
            list(decoded(payloads["forecasts"], Forecast)),
            list(decoded(payloads["rejected"], Rejected)),
            spectra_of(decode_messages(spectra, "", range(len(spectra)))),
        )
        positions = {position: records[-1].offset + 1 for (_, position), records in polled.items()}
        for product, last in {one.product: one for one in assessments}.items():
            if (number := last.assessment_id.rpartition(":")[2]).isdecimal():
                positions[assessed_position(product)] = int(number)
        self.archive.add(parcel, positions)
