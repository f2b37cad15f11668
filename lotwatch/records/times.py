"""Times as messages write them, and as arrays hold them: seconds since 1970 in UTC."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

import numpy as np

DAY = 86_400.0
EARLIEST = datetime(1900, 1, 1, tzinfo=UTC).timestamp()
LATEST = datetime(3000, 1, 1, tzinfo=UTC).timestamp()


def read_times(texts: Sequence[str], zone: tzinfo = UTC) -> np.ndarray:
    """Read ISO 8601, with NaN for what is not. `zone` applies where a text names none."""
    try:
        moments = map(datetime.fromisoformat, [text.strip().upper() for text in texts])
        seconds = np.array([(at if at.tzinfo else at.replace(tzinfo=zone)).timestamp() for at in moments])
    except (ValueError, OverflowError):
        if len(texts) == 1:
            return np.array([math.nan])
        half = len(texts) // 2
        return np.concatenate([read_times(texts[:half], zone), read_times(texts[half:], zone)])
    return np.where((seconds >= EARLIEST) & (seconds < LATEST), seconds, math.nan)


def write_times(seconds: np.ndarray) -> list[str | None]:
    """ISO 8601 to the second, with None for NaN."""
    known = ~np.isnan(seconds)
    if not known.any():
        return [None] * len(seconds)
    moments = np.floor(np.where(known, seconds, 0)).astype("datetime64[s]")
    texts: list[str | None] = np.datetime_as_string(moments, timezone="UTC").tolist()
    for row in np.flatnonzero(~known).tolist():
        texts[row] = None
    return texts


def write_time(seconds: float) -> str | None:
    return write_times(np.array([seconds]))[0]
