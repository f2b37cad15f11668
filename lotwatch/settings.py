"""The choices that change what the monitor says."""

from dataclasses import dataclass
from datetime import UTC, tzinfo


@dataclass(frozen=True, kw_only=True)
class Settings:
    false_alarm_rate: float = 0.01
    rate_given: bool = False  # Otherwise a trained model keeps the rate that it was trained for.
    markets: tuple[str, ...] | None = None  # None checks every market.
    scorer: str = "distance"
    remembered_ids: int = 100_000
    zone: tzinfo = UTC  # For times that name no zone, and for the day on which a limit starts.
    # A live monitor follows the clock, and goes on scoring while a refit is late.
    # Otherwise it waits for each refit, so that a run repeats exactly.
    live: bool = False

    def rate_for(self, trained_for: float) -> float:
        """The false-alarm rate at which to use a trained model."""
        return self.false_alarm_rate if self.rate_given else trained_for
