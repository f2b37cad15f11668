"""Reads a file as the monitor would see it: through the readers, and then the check on entry."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from lotwatch.profiles.intake import Intake
from lotwatch.profiles.loader import Profiles
from lotwatch.readers import ReadOptions, read_file
from lotwatch.records.measurements import INVALID
from lotwatch.records.times import write_time

PROFILES = Profiles()


@dataclass
class Read:
    samples: list = field(default_factory=list)
    products: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    notes: list = field(default_factory=list)

    @property
    def ids(self):
        return [sample.id for sample in self.samples]

    @property
    def times(self):
        return [write_time(sample.time) for sample in self.samples]

    @property
    def results(self):
        return [
            {name: result.written() for name, result in sample.results.items() if result.kind != INVALID}
            for sample in self.samples
        ]

    @property
    def spectra(self):
        return [sample.spectrum for sample in self.samples]

    @property
    def whole(self):
        descriptors = [sample.descriptors for sample in self.samples]
        return self.ids, self.products, self.times, descriptors, self.results, self.faults


def read(content, name="results.csv", *, product="raw-milk", profile=None, **options):
    found = Read()
    with TemporaryDirectory() as folder:
        path = Path(folder) / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        profiles = PROFILES
        if profile:
            (Path(folder) / "raw-milk.toml").write_text(profile, "utf-8")
            profiles = Profiles([Path(folder) / "raw-milk.toml"])
        how = ReadOptions(product=product, profiles=profiles, name=name, note=found.notes.append, **options)
        for chunk in read_file(path, how):
            numbered = []
            for rows in chunk:
                batch, kept, faults = Intake(profiles.of(rows.product)).check(rows)
                numbered += [(rows.lines[row], rows.product, batch.sample(at)) for at, row in enumerate(kept)]
                in_order = sorted(faults, key=lambda fault: fault.row)
                found.faults += [f"{rows.place_of(fault)}, {rows.cause_of(fault)}" for fault in in_order]
            for _, name, sample in sorted(numbered, key=lambda entry: entry[0]):
                found.products.append(name)
                found.samples.append(sample)
    return found
