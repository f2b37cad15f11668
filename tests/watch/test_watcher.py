import errno
import os

import pytest

from lotwatch.readers import ReadOptions
from lotwatch.store.sqlite import SqliteStore
from lotwatch.watch.client import Undelivered
from lotwatch.watch.watcher import Watcher
from tests.readers.test_spectra import upright
from tests.readers.test_workbook import workbook


class Scene:
    """A folder, a clock that the test moves, and a destination that it can take down."""

    name = "the test"

    def __init__(self, folder):
        self.folder, self.store = folder, SqliteStore()
        self.now, self.down, self.messages = 0.0, False, []
        self.restart()

    def restart(self, **options):
        how = ReadOptions(product="raw-milk")
        self.watcher = Watcher(self.folder, how, self, self.store, clock=lambda: self.now, **options)

    def send(self, messages):
        if self.down:
            raise Undelivered("it is down")
        self.messages += messages

    def write(self, content, name="a.csv", mode="ab"):
        (self.folder / name).parent.mkdir(exist_ok=True)
        with (self.folder / name).open(mode) as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def wait(self, seconds):
        """What was sent meanwhile."""
        before = len(self.messages)
        self.watcher.poll()
        self.now += seconds
        self.watcher.poll()
        return self.messages[before:]

    def fats(self, seconds):
        return [message.results.get("fat") for message in self.wait(seconds)]


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


def test_a_file_is_sent_once_it_has_settled_and_never_again(scene):
    scene.write("fat\n3.1\n3.1\n")
    assert scene.fats(1) == []
    assert scene.fats(1) == [3.1, 3.1]
    assert len({message.id for message in scene.messages}) == 2
    scene.restart()
    os.utime(scene.folder / "a.csv")
    assert scene.fats(2) + scene.fats(10) + scene.fats(1000) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_half_a_line_waits_for_the_rest(scene, encoding):
    scene.write("\ufeffid,fat\nT1,3.8\nT2,3.".encode(encoding))
    assert scene.fats(3) == [3.8]
    scene.write("55\nT3,3.9".encode(encoding))
    assert scene.fats(3) == [3.55]
    assert scene.fats(10) == [3.9]


def test_a_file_that_never_stops_growing_is_followed(scene):
    scene.write("fat\n")
    for step in range(8):
        scene.write(f"3.{step}\n")
        scene.wait(1)
    assert len(scene.messages) >= 6
    scene.restart()
    scene.wait(2)
    assert [message.results["fat"] for message in scene.messages] == [float(f"3.{step}") for step in range(8)]


def test_rows_added_to_a_long_file(scene):
    scene.write("id,fat\n" + "".join(f"T{at},3.5\n" for at in range(20_000)))
    assert len(scene.wait(2)) == 20_000
    scene.write("Z,2.5\n")
    assert scene.fats(2) == [2.5]


def test_a_spectrum_is_not_sent_in_part(scene):
    content = upright()
    for start in range(0, len(content), 500):
        scene.write(content[start : start + 500])
        assert scene.wait(1.5) == []
    assert [len(message.spectrum.values) for message in scene.wait(2)] == [160]


def test_a_workbook_copied_slowly_and_then_saved_with_another_row(scene):
    rows = [["fat"], [3.1]]
    content = workbook(A=rows)
    scene.write(content[:900], "a.xlsx")
    assert scene.wait(5) == []
    scene.write(content[900:], "a.xlsx")
    assert scene.fats(2) == [3.1]
    scene.write(workbook(A=[*rows, [3.2]]), "a.xlsx", "wb")
    assert scene.fats(2) == [3.2]


def test_only_a_corrected_row_is_sent_again(scene):
    scene.write("id,fat\nT1,3.8\nT2,oops\nT3,3.9\n")
    scene.wait(2)
    scene.write("id,fat\nT1,3.8\nT2,3.55\nT3,3.9\n", mode="wb")
    assert scene.fats(2) == [3.55]


def test_a_file_that_is_overwritten_for_each_sample(scene):
    for fat in (3.1, 3.25, 3.125):
        scene.write(f"fat\n{fat}\n", mode="wb")
        assert scene.fats(2) == [fat]
    assert len({message.id for message in scene.messages}) == 3


def test_a_rotated_or_moved_file_is_not_new(scene):
    scene.write("fat\n3.1\n")
    scene.wait(2)
    scene.write("3.2\n")
    (scene.folder / "a.csv").rename(scene.folder / "monday.csv")
    scene.write("fat\n3.3\n")
    assert sorted(scene.fats(2)) == [3.2, 3.3]
    (scene.folder / "done").mkdir()
    (scene.folder / "monday.csv").rename(scene.folder / "done" / "monday.csv")
    scene.restart()
    assert scene.fats(1000) == []


def test_equal_files_from_two_instruments_are_two_samples(scene):
    for name in ("north/result.csv", "south/result.csv"):
        scene.write("antibiotics\npositive\n", name)
    assert len({message.id for message in scene.wait(2)}) == 2


def test_an_outage_loses_nothing(scene):
    scene.write("id,fat\nT1,3.8\n")
    scene.down = True
    with pytest.raises(Undelivered):
        scene.wait(2)
    scene.restart()
    scene.down = False
    assert scene.fats(2) == [3.8]


def test_replicates_wait_for_their_mean(scene):
    scene.write("id,rep,fat\nT1,1,3.0\nT1,2,3.4\nT1,Mean,3.2\nT2,1,2.0\n")
    assert scene.fats(60) == [3.2]
    scene.write("T2,2,2.2\nT2,Mean,2.1\nT3,1,2.9\n")
    assert scene.fats(60) == [2.1]
    assert scene.fats(300) == [2.9]


def test_what_cannot_be_read_reaches_the_monitor_once(scene):
    scene.write("id,time,fat\nT1,03/04/2026,3.8\n")
    scene.write("id,fat\nT2,3,8\n", "b.csv")
    assert "b.csv line 2" in scene.wait(2)[0].faults[0]
    assert "--date-order" in scene.wait(10)[0].faults[0]
    assert scene.wait(1000) == []
    scene.write("T3,13/04/2026,3.9\n")
    assert [message.time for message in scene.wait(2)] == ["2026-04-03T00:00:00Z", "2026-04-13T00:00:00Z"]


def test_a_restart_with_the_missing_setting_reads_the_file(scene):
    scene.write("id,time,fat\nT1,03/04/2026,3.8\n")
    assert (len(scene.wait(1000)), scene.watcher.sent, scene.watcher.faults) == (1, 0, 1)
    how = ReadOptions(product="raw-milk", date_order="dmy")
    scene.watcher = Watcher(scene.folder, how, scene, scene.store, clock=lambda: scene.now)
    assert scene.fats(2) == [3.8]


@pytest.mark.parametrize("code", [errno.EACCES, errno.EIO])
def test_a_subfolder_that_cannot_be_listed_is_named_and_costs_no_other(scene, monkeypatch, caplog, code):
    def scandir(path, real=os.scandir):
        if str(path).endswith(("north", "lost+found")):
            raise OSError(code, os.strerror(code))
        return real(path)

    for name, fat in ("north", 2.5), ("south", 3.8), ("lost+found", 1):
        scene.write(f"fat\n{fat}\n", f"{name}/a.csv")
    with monkeypatch.context() as broken:
        broken.setattr(os, "scandir", scandir)
        assert scene.fats(2) == [3.8]
    assert (scene.watcher.faults, f"north: {os.strerror(code)}" in caplog.text) == (1, True)
    assert scene.fats(2) == [2.5]


def test_a_sample_too_large_to_send_is_reported_and_holds_up_no_other(scene, monkeypatch):
    monkeypatch.setattr("lotwatch.watch.sending.LARGEST_MESSAGE_BYTES", 200)
    scene.write(f"id,supplier,fat\nT1,{'x' * 200},3.8\nT2,,3.9\n")
    large, small = scene.wait(2)
    assert (large.id, "bytes as a message" in large.faults[0], small.results) == ("T1", True, {"fat": 3.9})


def test_which_files_are_taken(scene):
    for name in (".hidden.csv", "~$a.xlsx", "a.csv.part", "report.pdf", os.fsdecode(b"caf\xe9.CSV"), "b.txt"):
        scene.write("fat\n3.1\n", name)
    scene.restart(patterns=["*.csv"])
    assert [message.id.split(":")[0] for message in scene.wait(2)] == ["caf\\xe9.CSV"]
    scene.restart()
    assert [message.id.split(":")[0] for message in scene.wait(2)] == ["b.txt"]
