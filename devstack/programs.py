"""Finds programs: on PATH first, else from conda-forge, into a cache that every clone shares."""

import asyncio
import fcntl
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path


class Unavailable(Exception):
    """A program is not on this machine and could not be fetched."""


def fetched(name: str, fetch: Callable[[Path], None]) -> Path:
    """The cache's folder of that name, filled by `fetch` unless an earlier run finished doing so."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lotwatch-devstack" / name
    finished = folder / ".finished"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            print(f"fetching {name} into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fetch(folder)
            finished.touch()
    return folder


def from_conda(name: str, *packages: str) -> Path:
    """The program `name` from conda-forge's `packages`."""

    def fetch(prefix: Path) -> None:
        try:
            asyncio.run(_install(packages, prefix))
        except Exception as error:  # rattler's errors have no common base
            raise Unavailable(
                f"{name} is not on PATH, and {' '.join(packages)} could not be had from conda-forge: {error}"
            ) from error

    path = fetched(name, fetch) / "bin" / name
    if not path.exists():
        raise Unavailable(
            f"{name} is not on PATH, and conda-forge's {' '.join(packages)} does not include it"
        )
    return path


def program(name: str, *packages: str) -> Path:
    """The program `name`, from PATH if it is there."""
    found = shutil.which(name)
    return Path(found) if found else from_conda(name, *packages)


async def _install(packages: tuple[str, ...], prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
