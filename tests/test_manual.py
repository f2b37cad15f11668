"""The manual's examples run as they are written, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

import msgspec
import pytest

import lotwatch
from devstack import free_port, wait_until
from devstack.programs import program
from lotwatch.records.assessments import Assessment
from lotwatch.records.messages import Command
from tests.plant import Plant

ROOT = Path(__file__).parent.parent
PYTHON = shlex.quote(sys.executable)
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def blocks(page, language):
    return re.findall(rf"^```({language})\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


class Terminal:
    """A reader's shell in a folder with the example files. Servers take a free port in place of their own."""

    def __init__(self, folder, servers):
        shutil.copytree(ROOT / "examples", folder / "examples")
        self.folder, self.servers, self.port = folder, servers, str(free_port())
        self.environment = os.environ | {"PYTHONPATH": str(ROOT)}
        self.export(port=self.port, metrics_port=self.port, url=f"http://127.0.0.1:{self.port}")

    def export(self, **settings):
        self.environment |= {f"LOTWATCH_{name.upper()}": value for name, value in settings.items()}

    def follow(self, page):
        """What the page's examples print."""
        printed = ""
        for language, code in blocks(page, "sh|python"):
            lines = code.splitlines() if language == "sh" else [f"exec {PYTHON} -c {shlex.quote(code)}"]
            printed += "".join(map(self.type, lines))
        return printed

    def type(self, line):
        """What the line prints. One that ends in & starts a server."""
        line = re.sub(r"^lotwatch", f"exec {PYTHON} -m lotwatch", line)
        line = re.sub(r"^curl", lambda _: shlex.quote(str(program("curl", "curl"))), line)
        line = line.replace("localhost:8080", f"localhost:{self.port}")
        how = {"shell": True, "cwd": self.folder, "env": self.environment, "text": True}
        if line.endswith("&"):
            server = self.servers.enter_context(subprocess.Popen(line[:-1], **how))
            self.servers.callback(server.terminate)
            wait_until(lambda: server.poll() is not None or self.healthy(), line)
            assert server.poll() is None, line
            return ""
        done = subprocess.run(line, capture_output=True, timeout=600, **how)
        assert done.returncode == 0, f"{line}\n{done.stdout}\n{done.stderr}"
        return done.stdout + done.stderr

    def healthy(self):
        try:
            return urlopen(f"http://127.0.0.1:{self.port}/healthz").status == 200
        except (URLError, ConnectionError):
            return False


@pytest.fixture
def terminal(tmp_path):
    with ExitStack() as servers:
        yield Terminal(tmp_path, servers)


def assert_shows(printed, *patterns):
    assert [pattern for pattern in patterns if not re.search(pattern, printed)] == [], printed


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("README.md", ["protein 2.61 g/100 g is below", "acidity 17.4 °T is above its usual", "2023/915"]),
        ("docs/start/analyst.md", [r"South +high .* smoothing", "last week"]),
        ("docs/files.md", ["protein .* has limits", "Wrote goat-milk.toml"]),
        ("docs/python.md", ["T-2 protein 2.6 g/100 g is below", "high negligible"]),
        ("docs/http.md", ['"id":"T-1042".*"level":"high"']),
    ],
)
def test_a_pages_examples(terminal, page, expected):
    assert_shows(terminal.follow(page), *expected)


def test_the_quality_managers_examples_and_then_the_consoles(terminal):
    printed = terminal.follow("docs/start/quality-manager.md")
    assert_shows(printed, "high +open .* T-0002 .*GB 19301-2010", "high +withdrawn .* T-0004")
    printed = terminal.follow("docs/console.md")
    assert_shows(printed, "closed +high .* tanker sent back", "1 of 1 were taken")


def test_the_integrators_examples(terminal, kafka, redis_server):
    terminal.export(broker=kafka.address, redis=redis_server.url)
    printed = terminal.follow("docs/start/integrator.md")
    assert_shows(printed, "5 delivered", "T-1042 high protein 2.61", "workers +ok")


def test_the_configuration_examples(terminal):
    [(_, profile)] = blocks("docs/configuration.md", "toml")
    (terminal.folder / "raw-milk.toml").write_text(profile)
    assert_shows(
        terminal.follow("docs/configuration.md"),
        "version 1 of contamination is now active",
        "T-0001 .* medium .* antibiotics is required",
        "T-0004 .* fail .*Our intake specification",
    )


def test_the_example_tables_and_column_map_are_read(tmp_path):
    [(_, profile)] = blocks("docs/files.md", "toml")
    (tmp_path / "raw-milk.toml").write_text(profile)
    mapped = "Ticket,Produkt,Fat B,Temperature\nT-1,Rohmilch,3.82,4\n"
    read = []
    for table in [*(code for _, code in blocks("docs/files.md", "csv")), mapped]:
        (tmp_path / "table.csv").write_text(table)
        [one] = lotwatch.score(tmp_path / "table.csv", product="raw-milk", profile=tmp_path / "raw-milk.toml")
        read.append((one.id, one.product, one.results))
    wide = {"fat": 3.82, "protein": 2.61, "aflatoxin_m1": "<0.02", "antibiotics": "negative"}
    assert read == [
        ("T-1042", "raw-milk", wide),
        ("A1", "raw-milk", {"fat": 3.82, "aflatoxin_m1": "<0.03"}),
        ("T-1", "raw-milk", {"fat": 3.82}),
    ]


def test_the_example_messages_are_valid():
    *inputs, assessment, command = (code for _, code in blocks("docs/messages.md", "json"))
    outputs = Plant(product=None).send(*(code.encode() for code in inputs))
    assert (len(outputs.assessments), outputs.rejected) == (3, [])
    shown = msgspec.json.decode(assessment, type=Assessment).findings["limits"].reasons[0]
    assert shown.text == outputs.assessments[0].findings["limits"].reasons[0].text
    assert msgspec.json.decode(command, type=Command).action == "close"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
