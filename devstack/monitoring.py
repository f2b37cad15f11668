"""Prometheus and Alertmanager. Each takes its whole configuration file as a mapping."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from devstack.programs import Unavailable, program
from devstack.server import Server


class _Configured(Server):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.config = dict(config)

    def _common_flags(self) -> list[str]:
        path = self.folder / f"{self.name}.yml"
        path.write_text(json.dumps(self.config))  # JSON is YAML.
        return [f"--config.file={path}", f"--web.listen-address={self.address}"]


class Prometheus(_Configured):
    def prepare(self) -> Sequence[str | Path]:
        return [program("prometheus", "prometheus"), *self._common_flags(), "--storage.tsdb.path=data"]

    def ready(self) -> bool:
        return "Server is ready to receive web requests" in self.output()

    def query(self, expression: str) -> list[dict[str, Any]]:
        """The series that a PromQL expression gives now."""
        answer = self.get(f"/api/v1/query?{urlencode({'query': expression})}")
        return list(json.loads(answer)["data"]["result"])


class Alertmanager(_Configured):
    def prepare(self) -> Sequence[str | Path]:
        found = shutil.which("alertmanager") or shutil.which("prometheus-alertmanager")
        if found is None:
            raise Unavailable("alertmanager is not on PATH; Debian's package is prometheus-alertmanager")
        # With no cluster address it opens no port for peers, which would be on every interface.
        return [found, *self._common_flags(), "--storage.path=data", "--cluster.listen-address="]

    def ready(self) -> bool:
        return "Listening on" in self.output()
