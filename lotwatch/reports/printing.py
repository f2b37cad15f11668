"""Prints assessments, for a large file from a second process while the first goes on judging."""

import errno
import gc
import multiprocessing
import os
import sys
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from multiprocessing.connection import Connection

from lotwatch.errors import LotwatchError
from lotwatch.records.judged import Judged, in_line_order, pack_judged, unpack_judged
from lotwatch.records.packing import pack, unpack
from lotwatch.reports.assessments import print_assessments

_READER_LEFT = 141
_CHUNKS_AHEAD = 4


def print_here(chunks: Iterable[list[Judged]], output_format: str) -> None:
    print_assessments(map(in_line_order, chunks), output_format)


def print_apart(chunks: Iterable[list[Judged]], output_format: str) -> None:
    if sys.stdout is not sys.__stdout__:  # Another process could not reach a stand-in.
        print_here(chunks, output_format)
        return
    context = multiprocessing.get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    printer = context.Process(target=_print_received, args=(theirs, output_format), daemon=True)
    printer.start()
    theirs.close()
    with ours, suppress(BrokenPipeError), ThreadPoolExecutor(1) as sender:
        sending: deque[Future[None]] = deque()
        for data in chain((pack(list(map(pack_judged, chunk))) for chunk in chunks), [b""]):
            sending.append(sender.submit(ours.send_bytes, data))
            if len(sending) > _CHUNKS_AHEAD:
                sending.popleft().result()
    printer.join()
    if printer.exitcode == _READER_LEFT:
        raise BrokenPipeError(errno.EPIPE, "the output was closed")
    if printer.exitcode:
        raise LotwatchError("the output is incomplete, because it could not be written")


def _print_received(pipe: Connection, output_format: str) -> None:
    gc.disable()  # Records hold no cycles.
    try:
        chunks = (unpack(data, list[bytes]) for data in iter(pipe.recv_bytes, b""))
        print_here((list(map(unpack_judged, chunk)) for chunk in chunks), output_format)
    except (BrokenPipeError, EOFError, KeyboardInterrupt):
        os._exit(_READER_LEFT)
