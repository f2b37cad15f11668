"""From publishing a result that fails a limit to reading its alert, through Kafka, a worker and Redis."""

import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import msgspec
import numpy as np
from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from benchmarks.line import Line
from benchmarks.rig import Rig, send, servers
from benchmarks.tables import print_header, print_row
from lotwatch.demo import oil
from lotwatch.streams.topics import DEFAULT_PARTITIONS

SECONDS = 12
ROUNDS = 5
BACKLOG = 400_000
HALF_THE_AIM = 12_500


class Prober:
    """Probes come from a producer of their own, as from one more instrument."""

    def __init__(self, line: Line) -> None:
        self._line, self._numbers = line, count()
        self._producer = line.rig.new_producer({"linger.ms": 0})
        self._alerts = Consumer(
            {"bootstrap.servers": line.rig.broker, "group.id": "unused", "enable.auto.commit": False}
        )

    def milliseconds(self, load: float, probes_a_second: int = 50, opening: Sequence = ()) -> np.ndarray:
        """A probe's time runs from when it was due, so a stall in sending is not hidden."""
        line, topic = self._line, f"{self._line.namespace}.alerts"
        background = line.next_results(int(load * SECONDS) + 1)
        self._alerts.assign([TopicPartition(topic, n, OFFSET_END) for n in range(DEFAULT_PARTITIONS)])
        self._alerts.poll(1.5)
        send(line.rig.producer, line.results, opening)
        waiting, took, sent, probes, start = {}, [], 0, 0, time.monotonic()
        while (now := time.monotonic() - start) < SECONDS or waiting:
            if now > SECONDS + 120:
                raise TimeoutError(f"{len(waiting)} alerts never came")
            due = int(min(now, SECONDS) * load)
            send(line.rig.producer, line.results, background[sent:due])
            sent = due
            while probes < min(now, SECONDS) * probes_a_second:
                waiting[self._probe()] = start + probes / probes_a_second
                probes += 1
            message = self._alerts.poll(0.001)
            while message:
                if (sample := msgspec.json.decode(message.value())["sample_id"]) in waiting:
                    took.append(time.monotonic() - waiting.pop(sample))
                message = self._alerts.poll(0)
        self._alerts.unassign()
        return 1000 * np.array(took)

    def _probe(self) -> str:
        name, product = f"probe-{next(self._numbers)}", "raw-milk/plant-0"
        results = {"fat": 3.9, "protein": 3.3, "lactose": 4.75, "aflatoxin_m1": 0.9}
        payload = msgspec.json.encode({"id": name, "product": product, "results": results})
        send(self._producer, self._line.results, [(product, payload)])
        return name


def new_product(name: str) -> list[tuple[str, bytes]]:
    """Two years of an oil survey at once, from which screens and a forecaster are trained."""
    product, survey = f"{oil.PRODUCT}/{name}", oil.survey(104, time.time(), planted=False)
    return [
        (product, msgspec.json.encode(msgspec.structs.replace(one.message, product=product)))
        for one in survey
    ]


def main(rig: Rig) -> None:
    rig.clear()
    times, loads = defaultdict(list), []
    with Line(rig) as line:
        prober = Prober(line)
        line.drain(BACKLOG // 4)
        for _ in range(2):
            prober.milliseconds(HALF_THE_AIM)  # The JVM compiles its hot paths.
        for number in range(ROUNDS):
            times["A lone sample"].append(prober.milliseconds(0, 20))
            times[f"{HALF_THE_AIM:,} results a second"].append(prober.milliseconds(HALF_THE_AIM))
            # Measured in each round, since a shared machine's speed changes from minute to minute.
            loads.append(half := line.drain(BACKLOG, untimed=BACKLOG // 6) / 2)
            times["Half load"].append(prober.milliseconds(half))
            training = prober.milliseconds(half, opening=new_product(f"plant-{number}"))
            times["Half load, while a new product's models train"].append(training)
    print_header("Load", "Alerts timed", "p50, ms", "p99, ms", "p99, round by round")
    for name, rounds in times.items():
        took, each = np.concatenate(rounds), ", ".join(f"{np.percentile(one, 99):.0f}" for one in rounds)
        print_row(name, len(took), *(f"{value:.0f}" for value in np.percentile(took, [50, 99])), each)
    print("\nHalf load, round by round:", ", ".join(f"{load:,.0f}" for load in loads))


if __name__ == "__main__":
    with servers() as rig:
        main(rig)
