"""Settings for a process that is lotwatch's own: the command, or a trainer. The Python API makes none."""

import gc
import os
import sys


def tune_process() -> None:
    # The matrices are small, so a pool of spinning threads only takes cores from scoring.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Loading the libraries makes nearly this many objects, and collections meanwhile would find nothing.
    gc.set_threshold(1_000_000)
    # No GPU is used. Torch would still load its GPU compiler, which costs time and complains at exit.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]


def settle_process() -> None:
    """For a monitor that has loaded its libraries, and must now pause only briefly."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(200_000)  # Above what a batch makes, which holds no cycles.
