"""The step that files, HTTP and Kafka all go through."""

import time
from collections.abc import Callable, Iterable, Sequence

import msgspec

from lotwatch.detectors.base import Context
from lotwatch.errors import LotwatchError, StoreError, quote
from lotwatch.monitor.history import gather_history
from lotwatch.monitor.outputs import Outputs, rejection, rejections_of
from lotwatch.monitor.product import Product
from lotwatch.monitor.tally import Outlook, Tally
from lotwatch.monitor.trainers import InlineTrainer, Trainers
from lotwatch.profiles.loader import Profiles
from lotwatch.records.assessments import Rejected
from lotwatch.records.decoding import decode_messages
from lotwatch.records.messages import Command
from lotwatch.records.names import UNKNOWN_PRODUCT, product_name, stand_ins
from lotwatch.records.packing import pack, unpack
from lotwatch.records.rows import Fault, Rows
from lotwatch.settings import Settings
from lotwatch.store import alerts, inbox
from lotwatch.store.base import Changes, Store
from lotwatch.store.models import Models
from lotwatch.store.state import State

# Counted apart for products with and without a profile, so that stray names cannot crowd out real ones.
MOST_PRODUCTS = 1000

_TALLIES, _OUTLOOKS = "tallies", "outlooks"


class Monitor:
    """Works in memory. After each call the caller commits `drain()`, and only then sends the outputs.

    If a call or a commit fails, memory is ahead of the store: `reload` before going on.
    Without `trainers` it only assesses, as for a file: no forecasts, and no alerts for samples.
    """

    def __init__(
        self,
        settings: Settings,
        profiles: Profiles,
        store: Store,
        *,
        trainers: Trainers | None = None,
        models: Models | None = None,
        owns: Callable[[str], bool] = lambda product: True,
    ) -> None:
        self.settings, self.profiles, self.store = settings, profiles, store
        self.models = models or Models(store)
        self._trainers, self._owns = trainers, owns
        self.reload()

    def reload(self) -> None:
        """Forget all that is in memory. Each product that is owned now is read again when next needed."""
        self._products: dict[str, Product] = {}
        self.touched: set[str] = set()
        self._changes: Changes = {}
        self.tallies = {k: unpack(v, Tally) for k, v in self.store.load(_TALLIES).items() if self._owns(k)}
        self.outlooks = {
            k: unpack(v, Outlook) for k, v in self.store.load(_OUTLOOKS).items() if self._owns(k)
        }
        with_profile = sum(bool(self.profiles.of(name).name) for name in self.tallies)
        self._product_counts = {True: with_profile, False: len(self.tallies) - with_profile}

    def decode(
        self,
        payloads: Sequence[bytes | None],
        source: str,
        lines: Sequence[int],
        *,
        product: str | None = None,
        id_prefix: str = "",
    ) -> list[Rows]:
        """Read JSON messages by this monitor's time zone and profiles. Any thread may call it."""
        zone, has_analyte = self.settings.zone, self.profiles.has_analyte
        return decode_messages(
            payloads, source, lines, product=product, id_prefix=id_prefix, zone=zone, has_analyte=has_analyte
        )

    def step(self, parts: Iterable[Rows]) -> Outputs:
        """Assess rows of one source. Assessments come in the order of their lines."""
        outputs = Outputs()
        refused = []
        for rows in parts:
            if rows.product == UNKNOWN_PRODUCT:
                unexplained = set(range(len(rows))) - {fault.row for fault in rows.faults}
                unnamed = [Fault(row, "product", "no product is named") for row in unexplained]
                refused += rejections_of(rows, rows.faults + unnamed, set())
            elif self._has_room_for(rows.product):
                product = self._touch(rows.product)
                product.step(rows, outputs)
                product.tell_of_no_profile(self.profiles.names, outputs)
            else:
                cause = f"{quote(rows.product)} is new, and {MOST_PRODUCTS} products is the limit"
                refused += rejections_of(
                    rows, [Fault(row, "product", cause) for row in range(len(rows))], set()
                )
        if refused:
            self.refuse(refused, outputs)
        return self._noting_forecasts(outputs)

    def learn(self, history: Iterable[list[Rows]]) -> list[Rejected]:
        """Start each product's screens from its last samples in a history, and return the faulty rows."""
        histories, rejected = gather_history(history, self.profiles)
        for name, samples in histories.items():
            self._touch(name).learn(samples)
        return rejected

    def refuse(self, rejected: list[Rejected], outputs: Outputs) -> None:
        """Reject records of no product. Their alert goes under a stand-in that this monitor owns."""
        self._touch(next(filter(self._owns, stand_ins()))).reject(rejected, outputs)

    def command(self, command: Command) -> Outputs:
        """Carry out an operator's command, or raise LotwatchError and change nothing."""
        outputs, name = Outputs(), product_name(command.product)
        if name not in self.tallies:
            raise LotwatchError(f"no sample of {quote(name)} has been seen")
        self._touch(name).command(command, outputs)
        return outputs

    def command_or_reject(self, command: Command, source: str) -> Outputs:
        """For a command whose sender is not there to be told."""
        try:
            return self.command(command)
        except StoreError:
            raise
        except LotwatchError as error:
            refusal = rejection(
                product_name(command.product), source, msgspec.json.encode(command), str(error)
            )
            return Outputs(rejected=[refusal])

    def tick(self, now: float | None = None) -> Outputs:
        """Take up new models and waiting commands, and let weeks close. Call it about once a second."""
        outputs = Outputs()
        self.models.refresh()
        for key, command in inbox.waiting(self.store).items():
            if self._owns(product_name(command.product)):
                self._changes.setdefault(inbox.TABLE, {})[key] = None
                done = self.command_or_reject(command, f"command {key}")
                outputs.alerts += done.alerts
                outputs.rejected += done.rejected
        for name in list(self.tallies):
            if name in self._products or self.profiles.of(name).exposure:
                product = self.product(name)
                product.tick(time.time() if now is None else now, outputs)
                if product.context.state.changed or product.alerts.uncommitted:
                    self.touched.add(name)
        return self._noting_forecasts(outputs)

    def drain(self) -> Changes:
        """Everything that has changed since the last drain, to be committed at once."""
        changes, self._changes = self._changes, {}
        for name in self.touched:
            product = self._products[name]
            changes[f"state:{name}"] = product.context.state.drain()
            changes.setdefault(_TALLIES, {})[name] = pack(product.tally)
            for alert_id, alert in product.alerts.uncommitted.items():
                changes.setdefault(alerts.TABLE, {})[alert_id] = msgspec.json.encode(alert)
            product.alerts.uncommitted.clear()
        self.touched.clear()
        return changes

    def product(self, name: str) -> Product:
        if name not in self._products:
            profile = self.profiles.of(name)
            if name not in self.tallies:
                self.tallies[name] = Tally()
                self._product_counts[bool(profile.name)] += 1
            screens, forecasts = self._trainers or (InlineTrainer(), None)
            state = State(self.store.load(f"state:{name}"))
            context = Context(name, profile, self.settings, state, self.models, screens)
            self._products[name] = Product(context, self.store, self.tallies[name], forecasts)
        return self._products[name]

    def _touch(self, name: str) -> Product:
        product = self.product(name)
        self.touched.add(name)
        return product

    def _has_room_for(self, name: str) -> bool:
        if name in self.tallies:
            return True
        profile = self.profiles.of(name)
        return name == profile.name or self._product_counts[bool(profile.name)] < MOST_PRODUCTS

    def _noting_forecasts(self, outputs: Outputs) -> Outputs:
        for line in outputs.forecasts:
            self.outlooks.setdefault(line.product, Outlook()).update(line)
        for name in {line.product for line in outputs.forecasts}:
            self._changes.setdefault(_OUTLOOKS, {})[name] = pack(self.outlooks[name])
        return outputs
