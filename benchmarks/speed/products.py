"""One worker with one product, and one with 200 interleaved: while they are new, and once they are warm."""

from statistics import harmonic_mean

from benchmarks.line import Line
from benchmarks.rig import Rig, megabytes, servers
from benchmarks.tables import print_header, print_row

MANY = 200
BACKLOG = 400_000
# This many backlogs fill each product's reference. They also span 14 days, so each product is refitted.
ROUNDS = 3


def main(rig: Rig) -> None:
    rig.clear()
    print_header("Results", "One product, a second", f"{MANY} products", "Share", "Round by round")
    with Line(rig) as one, Line(rig, MANY) as many:
        for stage in ("The first", "The next"):
            # In turns, since a shared machine's speed changes from minute to minute.
            turns = [(one.drain(BACKLOG), many.drain(BACKLOG)) for _ in range(ROUNDS)]
            alone, together = map(harmonic_mean, zip(*turns, strict=True))
            shares = ", ".join(f"{b / a:.0%}" for a, b in turns)
            rates = f"{alone:,.0f}", f"{together:,.0f}"
            print_row(f"{stage} {ROUNDS * BACKLOG:,}", *rates, f"{together / alone:.0%}", shares)
        print_row("MB at the end", megabytes(one.worker.pid), megabytes(many.worker.pid), "", "")


if __name__ == "__main__":
    with servers() as rig:
        main(rig)
