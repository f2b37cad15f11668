import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from lotwatch.cli import lotwatch
from tests.simulated_milk import ANALYTES, AXIS, band, composition, spectra

LABELS = "--label", "adulterant", "--normal", "none"
SPIKES = {
    "none": 0,
    "sugar": [0, 0, 0.4, 0.4, -0.03],
    "<b>salt": [0, 0, 0, 0, -0.04],
    "powder": [0, 0, 0, 0.9, 0],
}


def write(path, labels, seed=0, header=ANALYTES, rows=None):
    if rows is None:
        rows = composition(len(labels), seed) + [np.broadcast_to(SPIKES[label], 5) for label in labels]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "time", "lot", "adulterant", *header])
        for at, (label, row) in enumerate(zip(labels, rows, strict=True)):
            writer.writerow(
                [f"S{at}", np.datetime64("2026-01-01") + at // 10, f"L{at // 10}", label, *row.round(6)]
            )
    return path


def run(*arguments, data, product="milk"):
    arguments = [*map(str, arguments), "--product", product, "--data", str(data)]
    return CliRunner().invoke(lotwatch, arguments, catch_exceptions=False)


def train(file, *options, **where):
    return run("train", "adulteration", file, *options, **({"data": file.parent} | where))


def score(file, *options, **where):
    lines = run(
        "score", file, "--format", "jsonl", *options, **({"data": file.parent} | where)
    ).stdout.splitlines()
    return [json.loads(line)["findings"]["adulteration"] for line in lines]


def atypical(findings):
    return np.mean([finding["status"] == "atypical" for finding in findings])


KNOWN = (["none"] * 8 + ["sugar", "<b>salt"]) * 30


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    options = (
        "--group",
        "lot",
        "--false-alarm-rate",
        0.05,
        "--report",
        folder / "report.html",
        "--format",
        "jsonl",
    )
    result = train(write(folder / "train.csv", KNOWN), *LABELS, *options, product="raw-milk")
    assert result.exit_code == 0, result.stderr
    return {"data": folder, "product": "raw-milk"}, result


def test_the_report_has_each_split_each_adulterant_and_the_limits(trained):
    where, result = trained
    records = [json.loads(line) for line in result.stdout.splitlines()]
    rates = {(record["split"], record["screen"]): record for record in records if "split" in record}
    assert rates["by lot", "model"]["f1"] > 0.85
    assert rates["by time", "model"]["samples"] == 100
    salt, sugar = (record for record in records if "adulterant" in record)
    assert min(sugar["sensitivity"], sugar["named_right"], sugar["held_out"]) > 0.9
    frozen = composition(300)[9::10, 4] - 0.04 < -0.5600001
    assert salt["limits_alone"] == pytest.approx(frozen.mean(), abs=1e-3)
    page = (where["data"] / "report.html").read_text()
    assert page.count("<svg") == 2
    assert "&lt;b&gt;salt" in page
    assert "<b>salt" not in page
    assert "holding out sugar" in result.stderr


def test_known_adulterants_are_named_and_a_new_one_is_still_caught(trained, tmp_path):
    findings = score(write(tmp_path / "new.csv", ["sugar", "powder"] * 20, seed=1), **trained[0])
    assert atypical(findings) == 1
    assert {(finding["adulterant"], finding["model"]) for finding in findings[::2]} == {("sugar", "v1")}
    assert all("total_solids" in str(finding["reasons"]) for finding in findings[1::2])


def test_the_trained_rate_holds_unless_scoring_sets_another(trained, tmp_path):
    file = write(tmp_path / "normal.csv", ["none"] * 2000, seed=2)
    assert 0.025 < atypical(score(file, **trained[0])) < 0.08
    assert atypical(score(file, "--false-alarm-rate", 0.01, **trained[0])) < 0.02


def test_scoring_loads_no_training_library(trained, tmp_path):
    file = write(tmp_path / "one.csv", ["sugar"])
    arguments = [
        "score",
        str(file),
        "--product",
        "raw-milk",
        "--data",
        str(trained[0]["data"]),
        "--format",
        "jsonl",
    ]
    script = (
        f"import sys; from lotwatch.cli import lotwatch; lotwatch({arguments}, standalone_mode=False); "
        "assert not {'sklearn', 'xgboost', 'torch'} & set(sys.modules)"
    )
    assert (
        b'"adulterant":"sugar"'
        in subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout
    )


@pytest.mark.parametrize("method", ["fused", "vote", "weights"])
def test_each_method_learns_from_spectra(tmp_path, method):
    def file(name, count, seed):
        labels = ["none", "none", "urea"] * count
        rows = spectra(composition(len(labels), seed), seed)
        rows[2::3] += 0.02 * band(1400, 30)
        return write(tmp_path / name, labels, header=AXIS, rows=rows)

    assert train(file("train.csv", 40, 0), *LABELS, "--method", method, "--no-validate").exit_code == 0
    findings = score(file("new.csv", 20, 1))
    assert [finding.get("adulterant") for finding in findings[2::3]] == ["urea"] * 20
    assert atypical(findings[::3] + findings[1::3]) < 0.1


def test_fifty_unlabelled_samples_are_enough_and_units_are_converted(tmp_path):
    rows = composition(50)
    header = [f"{name} (g/100 g)" for name in ANALYTES[:4]]
    result = train(write(tmp_path / "train.csv", ["none"] * 50, header=header, rows=rows[:, :4]))
    assert "false alarm rate" in result.stdout
    same = score(write(tmp_path / "same.csv", ["none"] * 5, header=header, rows=rows[:5, :4]))
    header = [f"{name} (g/kg)" for name in ANALYTES[:4]]
    assert score(write(tmp_path / "other.csv", ["none"] * 5, header=header, rows=rows[:5, :4] * 10)) == same
    assert {finding["status"] for finding in same} == {"typical"}


def test_a_reason_gives_a_converted_result_with_its_converted_uncertainty(tmp_path):
    header = [f"{name} (g/100 g)" for name in ANALYTES[:4]]
    train(write(tmp_path / "train.csv", ["none"] * 50, header=header, rows=composition(50)[:, :4]))
    file = tmp_path / "other.csv"
    file.write_text("fat (g/kg),protein (g/kg),lactose (g/kg)\n39,20 +/- 1,47\n")
    assert score(file)[0]["reasons"][0]["text"].startswith("protein 2 ± 0.1 g/100 g is below")


def test_adulterated_samples_from_one_lot_can_be_learnt(tmp_path):
    result = train(write(tmp_path / "train.csv", ["none"] * 60 + ["sugar"] * 10), *LABELS, "--group", "lot")
    assert result.exit_code == 0
    assert score(write(tmp_path / "new.csv", ["sugar"], seed=1))[0]["adulterant"] == "sugar"


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["none"] * 49, (), "at least 50 normal samples; the file has 49"),
        (["none"] * 60, LABELS, "the file has one class"),
        (["sugar"] * 60, LABELS, 'no row is labelled "none"'),
        (["none"] * 60 + ["sugar"] * 2, LABELS, "at least 5 adulterated samples"),
        (["none"] * 60, ("--label", "adulterant"), "--label and --normal go together"),
        (["none"] * 60, ("--label", "kind", "--normal", "none"), "kind"),
        (["none"] * 60, ("--label", "id", "--normal", "S1"), "the column that names the adulterant"),
        (["none"] * 60, ("--method", "vote"), "needs adulterated samples"),
    ],
)
def test_a_file_that_cannot_be_learnt_says_what_is_needed(tmp_path, labels, options, message):
    result = train(write(tmp_path / "train.csv", labels), *options)
    assert result.exit_code == 2
    assert message in result.stderr
