import csv
import io
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from lotwatch.cli import lotwatch
from tests.plant import USUAL, milk


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [",".join([message["id"], *map(str, message["results"].values())]) for message in milk(200)]
    (tmp_path / "history.csv").write_text("\n".join([",".join(["id", *USUAL]), *rows]))

    def invoke(line, content=None, **environment):
        if content:
            (tmp_path / "new.csv").write_text(content)
        return CliRunner().invoke(lotwatch, line.split(), env=environment, catch_exceptions=False)

    return invoke


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


SCORE = "score new.csv --product raw-milk --format jsonl"
ODD = "id,fat,protein,lactose,acidity\nA,3.9,3.3,4.7,15\nB,3.9,3.3,5.6,15\n"


def test_a_history_lets_the_first_row_be_screened_and_nothing_is_stored(run, tmp_path):
    result = run(f"{SCORE} --history history.csv", ODD)
    assert result.exit_code == 0
    assert [line["findings"]["contamination"]["status"] for line in lines(result)] == ["typical", "atypical"]
    assert run(f"{SCORE} --history history.csv").stdout == result.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["history.csv", "new.csv"]


def test_a_stored_history_does_the_same(run):
    assert run("train contamination history.csv --product raw-milk").exit_code == 0
    assert run(SCORE, ODD).stdout == run(f"{SCORE} --history history.csv --data elsewhere").stdout
    assert [(line["detector"], line["active"]) for line in lines(run("models --format jsonl"))] == [
        ("contamination", True)
    ]
    too_few = run("train contamination new.csv --product raw-milk")
    assert (too_few.exit_code, "needs 30" in too_few.stderr) == (2, True)


@pytest.mark.parametrize(
    ("content", "more", "code"),
    [
        ("id,fat\nA,2.0\n", "", 0),
        ("id,fat\nA,3.8.1\nB,3.9\n", "", 1),
        ("id,fat\nA,2.0\n", "--market mars", 2),
        ("id,fat\nA,2.0\n", "--fail-on medium", 3),
        ("id,fat\nA,3.9\n", "--fail-on medium", 0),
        ("id,lactose\nA,4.7\n", "--fail-on high", 3),
        ("id,lactose\nA,4.7\n", "", 0),
    ],
)
def test_exit_codes(run, content, more, code):
    assert run(f"{SCORE} {more}", content).exit_code == code


def test_a_bad_cell_is_reported_by_file_line_and_column(run):
    result = run(SCORE, "id,fat\nA,3.9\nB,3.8.1\nC,3.7\n")
    assert 'new.csv line 3, column "fat": "3.8.1" is not a number' in result.stderr
    assert [line["id"] for line in lines(result)] == ["A", "C"]


def test_products_keep_the_files_order(run):
    result = run(
        "score new.csv --format jsonl",
        "id,product,fat,bap\nA,raw-milk,3.9,\nB,edible-oil,,12\nC,raw-milk,2,\n",
    )
    assert [(line["id"], line["level"]) for line in lines(result)] == [
        ("A", "negligible"),
        ("B", "high"),
        ("C", "high"),
    ]


def test_options_come_from_the_environment(run):
    content = "id,aflatoxin_m1\nA,0.2\n"
    result = run(
        "score new.csv", content, LOTWATCH_PRODUCT="raw-milk", LOTWATCH_MARKET="cn", LOTWATCH_FORMAT="jsonl"
    )
    assert lines(result)[0]["findings"]["limits"]["markets"] == {"cn": "pass"}


def test_users_text_stays_text_in_every_format(run):
    content = 'id,fat\n=1+1,2.0\n<script>x</script>,3.9\n"\x1b[2Jclear",3.9\n'
    table, sheet, page = (
        run(f"{SCORE} --format {name}", content).stdout for name in ("table", "csv", "html")
    )
    assert "GB 19301-2010" in table
    assert "\x1b" not in table
    assert next(csv.DictReader(io.StringIO(sheet)))["id"] == "'=1+1"
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


@pytest.mark.parametrize(
    ("arguments", "spared"),
    [("--help", "numpy msgspec"), (SCORE, "torch numba sklearn xgboost scipy pandas")],
)
def test_small_jobs_load_no_heavy_library(run, arguments, spared):
    run("--help", ODD)
    command = [sys.executable, "-X", "importtime", "-m", "lotwatch", *arguments.split()]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "click" in loaded
    assert loaded.isdisjoint(spared.split())


def test_every_listed_command_loads(run):
    train = lotwatch.commands["train"]
    for line in [*lotwatch.list_commands(None), *(f"train {name}" for name in train.list_commands(None))]:
        assert run(f"{line} --help").exit_code == 0


@pytest.mark.parametrize("output_format", ["jsonl", "csv"])
def test_a_large_file_printed_apart_gives_the_same_output(run, output_format):
    content = "id,product,fat,bap,time\nA,raw-milk,<3,,2026-03-02\nB,edible-oil,,12,\nC,raw-milk,3.9,,\n"
    line = f"score new.csv --format {output_format}"
    program = "from lotwatch.cli import main, score; score._LARGE_BYTES = 0; main()"
    expected = run(line, content).stdout
    apart = subprocess.run(
        [sys.executable, "-c", program, *line.split()], capture_output=True, text=True, check=True
    )
    assert apart.stdout == expected
    assert len(expected.splitlines()) >= 3
