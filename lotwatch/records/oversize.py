"""What is sent in place of a sample that is too large for a message."""

from lotwatch.records.messages import LARGEST_MESSAGE_BYTES, SampleMessage


def refusal(sample_id: str | None, product: str | None, size: int) -> SampleMessage:
    """The monitor keeps it as a rejected record and raises an alert, so the sample is not lost unseen."""
    cause = f"the sample takes {size:,} bytes as a message, and the limit is {LARGEST_MESSAGE_BYTES:,}"
    return SampleMessage(sample_id, product, results={}, faults=[cause])
