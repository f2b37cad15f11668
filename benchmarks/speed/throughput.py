"""One worker beside its peers, each draining the same backlog from the same Kafka."""

from statistics import median_low

import redis

from benchmarks.rig import Peer, Rig, megabytes, rate, servers
from benchmarks.tables import print_header, print_row
from benchmarks.workload import messages, milk
from devstack.tail import Tail

RESULTS = 600_000
ROUNDS = 5


def lotwatch(rig: Rig, backlog, warm: int, topic: str = "results") -> tuple[float, str]:
    """Records a second after the first `warm`, refits included, and megabytes at the end."""
    rig.clear()
    namespace = rig.namespace()
    rig.load(f"{namespace}.{topic}", backlog)
    with Tail(rig.broker, f"{namespace}.assessments") as outputs, rig.worker(namespace) as worker:
        return rate(outputs.length, warm, len(backlog), worker, seconds=60), megabytes(worker.pid)


def peer(rig: Rig, backlog, warm: int, module: str, job: str = "") -> tuple[float, str]:
    rig.clear()
    namespace, counts = rig.namespace(), redis.Redis.from_url(rig.redis)
    rig.load(f"{namespace}.results", backlog)
    with (
        Tail(rig.broker, f"{namespace}.assessments") as outputs,
        Peer(module, rig.broker, namespace, rig.redis, job) as process,
    ):
        progress = (lambda: int(counts.get(namespace) or 0)) if job == "nothing" else outputs.length
        return rate(progress, warm, len(backlog), process, seconds=12), megabytes(process.pid)


def main(rig: Rig) -> None:
    backlog = messages(milk(RESULTS))
    # In turns, since a shared machine's speed changes from minute to minute.
    turns = [
        (lotwatch(rig, backlog, 100_000), peer(rig, backlog[:400_000], 10_000, "quix")) for _ in range(ROUNDS)
    ]
    ours, quix = map(median_low, zip(*turns, strict=True))
    print_header(
        "Stack", "Records a second", "lotwatch is faster by", "MB: process / with children / less libraries"
    )

    def report(name: str, measured: tuple[float, str], compare: bool = False) -> None:
        print_row(
            name,
            f"{measured[0]:,.0f}",
            f"{ours[0] / measured[0]:.1f}x" if compare else "",
            measured[1],
        )

    report("lotwatch worker", ours)
    report("Quix Streams, River and limits", quix, True)
    report("Stock Faust, doing nothing", peer(rig, backlog[:300_000], 10_000, "stock_faust", "nothing"), True)
    report(
        "Stock Faust, PyOD, scikit-learn, XGBoost and Redis",
        peer(rig, backlog[:20_000], 100, "stock_faust", "score"),
        True,
    )
    report(
        "lotwatch worker, spectra of 1,060 points",
        lotwatch(rig, messages(milk(40_000), 1060), 5000, "spectra"),
    )
    print(
        "\nlotwatch against Quix Streams, round by round:", ", ".join(f"{a[0] / b[0]:.1f}x" for a, b in turns)
    )


if __name__ == "__main__":
    with servers() as rig:
        main(rig)
