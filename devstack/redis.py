"""Redis, set up as lotwatch needs it: every write on disk before it is acknowledged, nothing evicted."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from devstack.programs import program
from devstack.server import HOST, Server

DEFAULTS = {
    "appendonly": "yes",
    "appendfsync": "always",
    "auto-aof-rewrite-min-size": "512mb",
    "maxmemory-policy": "noeviction",
    "save": '""',
}


class Redis(Server):
    """`config` holds lines of redis.conf, which win over the defaults and are read at each start."""

    def __init__(self, config: Mapping[str, object] = {}, *, folder: Path | None = None) -> None:
        super().__init__(folder=folder)
        self.config = {"bind": HOST, "port": self.port, **DEFAULTS, **config}

    @property
    def url(self) -> str:
        return f"redis://{self.address}/0"

    def prepare(self) -> Sequence[str | Path]:
        path = self.folder / "redis.conf"
        path.write_text("".join(f"{key} {value}\n" for key, value in self.config.items()))
        return [program("redis-server", "redis-server>=7"), path]

    def ready(self) -> bool:
        return "Ready to accept connections" in self.output()
