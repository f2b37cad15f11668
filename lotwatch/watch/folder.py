"""The files in a watched folder. It is polled, since network shares tell nobody of changes."""

import os
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

# Files being copied, and those that lie beside results without being any.
_PASSED_OVER = (
    *(".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp", ".lock", ".bak", "~"),
    *(".pdf", ".png", ".jpg", ".jpeg", ".doc", ".docx", ".htm", ".html", ".md", ".log", ".ini", ".db"),
    *(".toml", ".lnk", ".exe", ".done", ".md5", ".sha256"),
)
# At the top of a disk, and closed to all but the system.
_SYSTEM_FOLDERS = ("lost+found", "System Volume Information", "$RECYCLE.BIN")

Complain = Callable[[str, OSError], None]


class Stamp(NamedTuple):
    """Changes whenever the file does."""

    size: int
    modified: int
    inode: int


def stamp_of(path: Path | str) -> Stamp:
    status = os.stat(path)
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ino)


def scan(folder: Path, patterns: Sequence[str], skip: Path | None, complain: Complain) -> dict[str, Stamp]:
    """By path within the folder, oldest first. Raises OSError if the folder itself cannot be listed.

    `complain` is told of each thing in it that cannot be looked at, since that may hold results.
    """
    found, prefix = {}, os.path.join(folder, "")
    for entry in _entries(folder, skip, complain):
        name = entry.path.removeprefix(prefix)
        if _is_wanted(name, entry.name.lower(), patterns):
            try:
                found[name] = stamp_of(entry.path)
            except FileNotFoundError:
                continue  # It has just been moved.
            except OSError as error:
                complain(entry.path, error)
    return dict(sorted(found.items(), key=lambda item: (item[1].modified, item[0])))


def _entries(folder: Path, skip: Path | None, complain: Complain) -> Iterator[os.DirEntry[str]]:
    for entry in list(os.scandir(folder)):
        if entry.name.startswith((".", "~$")) or entry.name in _SYSTEM_FOLDERS:
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir(follow_symlinks=False) and Path(entry.path) != skip:
            try:
                yield from _entries(Path(entry.path), skip, complain)
            except FileNotFoundError:
                continue
            except OSError as error:
                complain(entry.path, error)


def _is_wanted(path: str, name: str, patterns: Sequence[str]) -> bool:
    if patterns:
        return any(fnmatch(text, pattern.lower()) for pattern in patterns for text in (name, path.lower()))
    return not name.endswith(_PASSED_OVER)
