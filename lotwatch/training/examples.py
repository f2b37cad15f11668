"""A training file as one checked batch, with each sample's label and group."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lotwatch.errors import LotwatchError, quote
from lotwatch.monitor.ledger import Ledger
from lotwatch.monitor.outputs import rejections_of
from lotwatch.profiles.intake import Intake
from lotwatch.profiles.profile import Profile
from lotwatch.records.assessments import Rejected
from lotwatch.records.batch import Batch, join_batches
from lotwatch.records.rows import Rows
from lotwatch.store.state import State
from lotwatch.training.folds import numbered_groups

MOST_EXAMPLES = 1_000_000


@dataclass(frozen=True)
class Examples:
    """`labels` and `groups` have one entry a sample, and are None if their column was not asked for."""

    batch: Batch
    labels: list[str] | None
    groups: np.ndarray | None
    rejected: list[Rejected]
    notes: list[str]  # What was left out, for standard error.


def read_examples(
    chunks: Iterable[list[Rows]], product: str, profile: Profile, label: str | None, group: str | None
) -> Examples:
    """`chunks` come from `read_file` with `keep=(label, group)`.

    Rows with one id become one sample, as in the monitor. Other products, control samples and rows with
    a blank label are left out. A row with a blank group is a group by itself.
    """
    intake, ledger = Intake(profile), Ledger(State(), MOST_EXAMPLES)
    batches, rejected, others = [], [], 0
    labels: dict[str, str] = {}
    groups: dict[str, str] = {}
    for rows in (rows for chunk in chunks for rows in chunk):
        if rows.product != product:
            others += len(rows)
            continue
        for column, by_id in (label, labels), (group, groups):
            texts = rows.descriptors.get(column or "", ())
            by_id.update((name, text.strip()) for name, text in zip(rows.ids, texts, strict=False) if text)
        batch, kept, faults = intake.check(rows)
        rejected += rejections_of(rows, faults, set(kept.tolist())) if faults else []
        if len(batch):
            batches.append(ledger.admit(batch).batch)
        if sum(map(len, batches)) > MOST_EXAMPLES:
            raise LotwatchError(
                f"a training file has at most {MOST_EXAMPLES:,} samples: give the latest ones"
            )
    if not batches:
        why = f": {rejected[0].source}, {rejected[0].cause}" if rejected else ""
        raise LotwatchError(f"the file has no usable samples of {product} to train on{why}")

    batch = join_batches(batches)
    latest = {name: row for row, name in enumerate(batch.ids)}
    food = [row for row in latest.values() if not batch.controls[row]]
    chosen = [row for row in food if label is None or batch.ids[row] in labels]
    if not chosen:
        blank = (
            f"the column {quote(label)} is blank on every row" if food else "every row is a control sample"
        )
        raise LotwatchError(f"there is nothing to train on: {blank}")
    left_out = {
        "rows of other products": others,
        "control samples": len(latest) - len(food),
        "samples with no label": len(food) - len(chosen),
    }
    batch = batch.take(np.array(chosen))
    return Examples(
        batch,
        None if label is None else [labels[name] for name in batch.ids],
        None if group is None else numbered_groups(map(groups.get, batch.ids)),
        rejected,
        [f"left out {what}: {count:,}" for what, count in left_out.items() if count],
    )
