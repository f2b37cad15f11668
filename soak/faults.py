"""Faults that a fleet must come through by itself. Each returns once every product is scored again."""

import time
from collections.abc import Callable
from functools import partial

from devstack import Server, wait_until
from lotwatch.streams.health import STUCK
from soak.fleet import Victim
from soak.rig import Rig
from soak.wrapper import COMMIT_ORDER

Fault = Callable[[Rig], None]


def _victim(rig: Rig) -> Victim:
    """Never the first worker, whose memory is followed through the whole run."""
    return rig.random.choice(rig.fleet.workers[1:])


def _replace(rig: Rig, victim: Victim, exit_code: int) -> None:
    """The others must take over before a new worker joins."""
    if victim.wait_for_exit() != exit_code:
        raise RuntimeError(f"a worker exited with {victim.exit_code}, not {exit_code}:\n{victim.output()}")
    ended = time.time()
    rig.fleet.remove(victim)
    scored = rig.scoring()
    if exit_code < 0:
        rig.failovers.append(scored - ended)
    rig.fleet.add()
    rig.scoring()


def kill_at(point: str, rig: Rig) -> None:
    victim = _victim(rig)
    victim.order(point, "kill")
    _replace(rig, victim, -9)


def leave(rig: Rig) -> None:
    victim = _victim(rig)
    victim.terminate()
    _replace(rig, victim, 0)


def fail_agent(action: str, exit_code: int, rig: Rig) -> None:
    victim = _victim(rig)
    victim.order("mid-work", action)
    _replace(rig, victim, exit_code)


def freeze_at(point: str, rig: Rig) -> None:
    """Past its timeout, and until the others have moved its products' state on."""
    victim = _victim(rig)
    victim.order(point, "freeze")
    victim.wait_for_order()
    rig.scoring()
    joins = victim.output().count("ready, with")
    victim.resume()
    wait_until(lambda: victim.output().count("ready, with") > joins or not victim.running, "it to rejoin")
    rig.scoring()


def kill_side_processes(rig: Rig) -> None:
    for process in _victim(rig).side_processes():
        process.kill()
    rig.pause(0.5, 1)
    rig.scoring()


def _server(rig: Rig, name: str) -> Server:
    return rig.fleet.kafka if name == "kafka" else rig.fleet.redis


def kill_server(name: str, rig: Rig) -> None:
    _server(rig, name).kill()
    rig.pause(0, 1.5)
    _server(rig, name).start()
    rig.scoring()


def stall_server(name: str, seconds: float, rig: Rig) -> None:
    _server(rig, name).pause()
    rig.pause(seconds, 1.2 * seconds)
    _server(rig, name).resume()
    rig.scoring()


def fill_redis(rig: Rig) -> None:
    def refusals() -> int:
        return sum(worker.output().count("raise its maxmemory") for worker in rig.fleet.workers)

    before = refusals()
    rig.store.client.config_set("maxmemory", 1)
    wait_until(lambda: refusals() > before, "Redis to refuse a commit")
    rig.pause(0, 1)
    rig.store.client.config_set("maxmemory", 0)
    rig.scoring()


def kill_worker_and_redis(rig: Rig) -> None:
    victim = _victim(rig)
    victim.order("after-commit", "kill")
    victim.wait_for_exit()
    rig.fleet.remove(victim)
    kill_server("redis", rig)
    rig.fleet.add()
    rig.scoring()


# Past the workers' own timeouts, so that a request is given up and then applied after all.
_LONG = 11

# Name -> the fault, and how often the long run injects it.
FAULTS: dict[str, tuple[Fault, int]] = {
    **{f"kill -9 {point}": (partial(kill_at, point), 3) for point in COMMIT_ORDER},
    "kill -9 in training": (partial(kill_at, "training"), 1),
    "kill -9 in a model swap": (partial(kill_at, "model-swap"), 1),
    "worker frozen before its commit": (partial(freeze_at, "before-commit"), 2),
    "worker frozen after its commit": (partial(freeze_at, "after-commit"), 2),
    "worker leaves, another joins": (leave, 12),
    "agent raises": (partial(fail_agent, "raise", 1), 4),
    "agent stuck": (partial(fail_agent, "hang", STUCK), 1),
    "trainer and sender killed": (kill_side_processes, 4),
    "Redis killed": (partial(kill_server, "redis"), 10),
    "Redis slow": (partial(stall_server, "redis", 1.5), 14),
    "Redis stalled past the timeout": (partial(stall_server, "redis", _LONG), 2),
    "Redis out of memory": (fill_redis, 12),
    "worker and Redis killed": (kill_worker_and_redis, 2),
    "Kafka killed": (partial(kill_server, "kafka"), 3),
    "Kafka slow": (partial(stall_server, "kafka", 1.5), 14),
    "Kafka stalled past the timeout": (partial(stall_server, "kafka", _LONG), 2),
}
# Refits are frequent only while products are new.
WHILE_LEARNING = ("kill -9 in training", "kill -9 in a model swap")
