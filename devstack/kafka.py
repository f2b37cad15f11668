"""Apache Kafka as one KRaft node, run from the jars that Maven resolves for `pom.xml`."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from devstack.programs import Unavailable, fetched, from_conda, program
from devstack.server import HOST, Server, free_port

POM = Path(__file__).with_name("pom.xml")
LOGGING = Path(__file__).with_name("log4j2.properties")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.7.0:copy-dependencies"
OLDEST_JAVA = 17
JDK = "openjdk>=17,<22"
CLUSTER_ID = "bG90d2F0Y2gtZGV2c3RhYw"
# A small heap, one collector thread and only the quick compiler: the JVM starts sooner and leaves cores free.
JAVA_OPTIONS = ("-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
DEFAULTS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 4 << 20,
    "log.index.size.max.bytes": 1 << 20,
    "num.network.threads": 2,
    "num.io.threads": 2,
    "background.threads": 2,
    "broker.heartbeat.interval.ms": 500,
}


class Kafka(Server):
    """`config` holds lines of server.properties, which win over the defaults and are read at each start.

    `address` is always plain text. Each of `listeners` (SSL, SASL_PLAINTEXT, SASL_SSL) gets a port of
    its own, in `addresses`.
    """

    def __init__(
        self,
        config: Mapping[str, object] = {},
        *,
        listeners: Sequence[str] = (),
        java_options: Sequence[str] = JAVA_OPTIONS,
        folder: Path | None = None,
    ) -> None:
        super().__init__(folder=folder)
        self.java_options = java_options
        self.addresses = {"PLAINTEXT": self.address} | {name: f"{HOST}:{free_port()}" for name in listeners}
        advertised = ",".join(f"{name}://{address}" for name, address in self.addresses.items())
        controller = f"{HOST}:{free_port()}"
        protocols = ",".join(f"{name}:{name}" for name in self.addresses)
        self.config = {
            **DEFAULTS,
            "listeners": f"{advertised},CONTROLLER://{controller}",
            "advertised.listeners": advertised,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": "data",
            **config,
        }

    def prepare(self) -> Sequence[str | Path]:
        path = self.folder / "server.properties"
        path.write_text("".join(f"{key}={value}\n" for key, value in self.config.items()))
        java: list[str | Path] = [_java(), *self.java_options, "-cp", _jars() / "*"]
        java.append(f"-Dlog4j2.configurationFile={LOGGING.as_uri()}")
        if not (self.folder / "data" / "meta.properties").exists():
            formatting = [*java, "kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", path]
            done = subprocess.run(formatting, cwd=self.folder, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"Kafka's storage could not be formatted:\n{done.stdout}{done.stderr}")
        return [*java, "kafka.Kafka", path]

    def ready(self) -> bool:
        return "Kafka Server started" in self.output()


@cache
def _java() -> Path:
    if found := shutil.which("java"):
        banner = subprocess.run([found, "-version"], capture_output=True, text=True).stderr
        version = re.search(r'version "(\d+)', banner)
        if version and int(version[1]) >= OLDEST_JAVA:
            return Path(found)
    return from_conda("java", JDK)


def _jars() -> Path:
    return fetched(f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}", _copy_jars)


def _copy_jars(folder: Path) -> None:
    maven = program("mvn", "maven", JDK)
    # conda-forge's Maven finds the Java that came with it only through PATH.
    environment = {**os.environ, "PATH": f"{os.environ['PATH']}{os.pathsep}{maven.parent}"}
    pom = shutil.copy(POM, folder)
    done = subprocess.run(
        [maven, "-B", "-q", "-f", pom, COPY_JARS, f"-DoutputDirectory={folder}"],
        env=environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Unavailable(f"Maven could not fetch Kafka's jars: {(done.stdout + done.stderr)[:1000]}")
