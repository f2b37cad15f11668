"""A server process that can be stopped, killed, frozen and started again on the same ports and data."""

import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeVar
from urllib.request import urlopen

T = TypeVar("T")

HOST = "127.0.0.1"
# Below the range that outgoing connections draw from, so that none takes a stopped server's port.
PORTS = range(15000, 32000)
# Its input closes when we die, however we die.
GUARD = 'read _; kill -9 "$0"'

_ports_given: set[int] = set()


def free_port() -> int:
    """A loopback port that nothing is bound to and that this process has not handed out before."""
    for port in random.SystemRandom().sample(PORTS, 1000):
        if port not in _ports_given and _can_bind(port):
            _ports_given.add(port)
            return port
    raise OSError(f"no free port from {PORTS.start} to {PORTS.stop}")


def _can_bind(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
    return True


def wait_until(condition: Callable[[], T | None], what: str, timeout_s: float = 180) -> T:
    """The first true value of `condition`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s:g} s for {what}")
        time.sleep(0.05)
    return value


class Server(ABC):
    """As a context manager it starts on entry; on exit it is killed and its temporary folder removed."""

    def __init__(self, *, folder: Path | None = None) -> None:
        self.name = type(self).__name__.lower()
        self.port = free_port()
        self._temporary = folder is None
        self.folder = (folder or Path(tempfile.mkdtemp(prefix=f"lotwatch-{self.name}-"))).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._log = self.folder / f"{self.name}.log"
        self._process: subprocess.Popen[bytes] | None = None
        self._guard: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def prepare(self) -> Sequence[str | Path]:
        """Fetches the program, writes its configuration and returns its command line."""

    @abstractmethod
    def ready(self) -> bool:
        """Whether the process last started is serving."""

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def running(self) -> bool:
        return self._process is not None and self.exit_code is None

    @property
    def exit_code(self) -> int | None:
        return self._process.poll() if self._process else None

    @property
    def pid(self) -> int:
        if self._process is None:
            raise RuntimeError(f"{self.name} is not started")
        return self._process.pid

    def output(self) -> str:
        """What the process last started has printed."""
        return self._log.read_text(errors="replace")

    def get(self, path: str) -> str:
        """The answer to an HTTP request."""
        with urlopen(f"http://{self.address}{path}", timeout=30) as answer:
            return str(answer.read().decode())

    def start(self) -> Self:
        """Returns once the server is serving."""
        if self.running:
            return self
        self.kill()
        command = self.prepare()
        # Sessions of their own keep Ctrl-C from reaching the servers before their clients have stopped.
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", GUARD, str(self.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        wait_until(lambda: not self.running or self.ready(), f"{self.name} to start")
        if not self.running:
            raise RuntimeError(f"{self.name} stopped while starting:\n{self.output()[-4000:]}")
        return self

    def terminate(self) -> None:
        """SIGTERM, without waiting."""
        self._signal(signal.SIGTERM)

    def stop(self) -> None:
        """A clean shutdown."""
        self.terminate()
        self.resume()
        try:
            wait_until(lambda: not self.running, f"{self.name} to stop")
        finally:
            self.kill()

    def kill(self) -> None:
        """kill -9."""
        started = [process for process in (self._process, self._guard) if process is not None]
        for process in started:
            process.kill()
        for process in started:
            process.communicate()
        self._process = self._guard = None

    def pause(self) -> None:
        """Freezes the server with its connections open."""
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def restart(self) -> Self:
        self.stop()
        return self.start()

    def close(self) -> None:
        """Ends the server for good. Data is kept only in a folder that the caller chose."""
        if self._temporary:
            self.kill()
            shutil.rmtree(self.folder, ignore_errors=True)
        else:
            self.stop()

    def _signal(self, number: signal.Signals) -> None:
        if self._process is not None:
            self._process.send_signal(number)

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()
