"""Every detector through every interface, on the demo's simulated lines, which no speed work has used."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import Request, urlopen

import msgspec

import lotwatch
from benchmarks.rig import Rig, servers
from benchmarks.speed.files import LOTWATCH, seconds
from benchmarks.tables import print_header, print_row
from devstack.serve import Serve
from devstack.tail import Tail
from lotwatch.demo import dairy, labels, oil, plant, vinegar
from lotwatch.store.models import Models
from lotwatch.store.redis import RedisStore
from lotwatch.store.sqlite import SqliteStore

WARM, SMALL, LARGE = 5000, 20, 20_000
_POST = 2000


def workloads() -> dict[str, list]:
    count, now, quiet = WARM + SMALL + LARGE, time.time(), {"seed": 11, "planted": False}
    tankers = [one.message for one in dairy.tankers(count, now, every_s=10, **quiet)]
    survey = [one.message for one in oil.survey(1, now, **quiet)]
    return {
        "Limits, contamination, adulteration and drift": [
            msgspec.structs.replace(one, spectrum=None, product="raw-milk/results") for one in tankers
        ],
        "The same, with a spectrum of 170 points": tankers,
        "Authenticity, and the two screens": [one.message for one in vinegar.batches(count, now, **quiet)],
        "Ingredients": [one.message for one in labels.products(count, **quiet)],
        "Oil limits and screens, and on a server exposure": [
            one.message for one in oil.survey(count // len(survey) + 1, now, **quiet)
        ][-count:],
    }


def train(*stores) -> None:
    for line in plant.lines(time.time()):
        for store in stores if line.train else ():
            line.train(Models(store))


def timed(send: Callable[[list], None], samples: list) -> str:
    """Milliseconds for a few samples, and samples a second for many, once the screens are warm."""
    took = []
    for part in (samples[:WARM], samples[WARM : WARM + SMALL], samples[WARM + SMALL :]):
        start = time.perf_counter()
        send(part)
        took.append(time.perf_counter() - start)
    return f"{1000 * took[1]:,.0f} ms; {LARGE / took[2]:,.0f}/s"


def by_file(samples: list, data: Path) -> str:
    took = []
    for part in (samples[:SMALL], samples[:LARGE]):
        (path := data / "samples.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(part))
        took.append(seconds(*LOTWATCH, "score", path, "--data", data, "--format", "jsonl", runs=1))
    return f"{1000 * took[0]:,.0f} ms; {LARGE / took[1]:,.0f}/s"


def main(rig: Rig) -> None:
    rig.clear()
    namespace, encoder = rig.namespace(), msgspec.json.Encoder()
    with TemporaryDirectory() as folder:
        serve = Serve("--market", "all")
        train(SqliteStore(Path(folder)), SqliteStore(serve.data), RedisStore(rig.redis, namespace))
        lines = workloads()
        table = {name: [by_file(samples, Path(folder))] for name, samples in lines.items()}
        for name, samples in lines.items():
            table[name].append(timed(lotwatch.Scorer(data=folder).score, msgspec.to_builtins(samples)))

    def by_http(part: list) -> None:
        for at in range(0, len(part), _POST):
            body = encoder.encode_lines(part[at : at + _POST])
            urlopen(Request(f"{serve.url}/v1/samples", body, {"Content-Type": "application/x-ndjson"})).read()

    with serve:
        for name, samples in lines.items():
            table[name].append(timed(by_http, samples))

    def by_kafka(part: list) -> None:
        goal, topic = outputs.length() + len(part), "products" if part[0].ingredients else "results"
        rig.load(f"{namespace}.{topic}", [(one.product, encoder.encode(one)) for one in part])
        while outputs.length() < goal and worker.running:
            time.sleep(0.002 if len(part) <= SMALL else 0.02)

    with rig.worker(namespace) as worker, Tail(rig.broker, f"{namespace}.assessments") as outputs:
        for name, samples in lines.items():
            table[name].append(timed(by_kafka, samples))

    print_header(
        f"Detectors ({SMALL} samples; {LARGE:,} samples)", "File, whole command", "Python", "HTTP", "Kafka"
    )
    for name, cells in table.items():
        print_row(name, *cells)


if __name__ == "__main__":
    with servers() as rig:
        main(rig)
