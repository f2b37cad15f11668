import numpy as np
import pytest

from lotwatch.errors import LotwatchError
from tests.readers.reading import read

HEADER = "Sample Id;Rep #;Product;Fett;Protein;Antibiotics;Date;Time;Remark;\n"
EXPORT = (
    HEADER
    + """\
Clean;;;;;;14/03/2026;06:00;;
Zero;1;Raw milk;0,01;0,00;;14/03/2026;06:01;;
Pilot;1;Raw milk;3,70;3,30;;14/03/2026;06:02;;
T1;1;Raw milk;3,08;3,20;positive;14/03/2026;06:10;;
T1;2;Raw milk;3,16;3,22;negative;14/03/2026;06:11;;
T1;Mean;Raw milk;3,12;3,21;;;;;
T1;Sd;Raw milk;0,06;0,01;;;;;
Sample Id;Rep #;Product;Protein;Fett;Date;Time;
T2;1;Raw milk;3,30;2,50;14/03/2026;06:20;
T1;1;Raw milk;3,40;4,00;14/03/2026;06:30;
Pilot;1;Raw milk;3,31;3,71;14/03/2026;06:40;
"""
)


def test_a_composition_export():
    found = read(EXPORT)
    assert found.faults == []
    assert [result["fat"] for result in found.results] == [3.7, 3.12, 2.5, 4.0, 3.71]
    assert [sample.control for sample in found.samples] == [True, False, False, False, True]
    assert found.ids[:3] == ["Pilot", "T1", "T2"]
    assert found.ids[3].startswith("T1@results.csv:11:")
    assert found.ids[4] == "Pilot"
    assert (found.times[1], found.results[1]["antibiotics"]) == ("2026-03-14T06:11:00Z", "positive")
    assert all(any(f'"{word}"' in note for note in found.notes) for word in ("Clean", "Zero", "Sd"))


def test_mean_rows_marked_in_the_id_column():
    found = read("id,fat\nT1,3.0\nT1,3.4\nMean,3.2\nSd,0.3\nT2,3.6\nT2,3.8\nMean,3.7\nSd,0.1\n")
    assert (found.ids, found.results) == (["T1", "T2"], [{"fat": 3.2}, {"fat": 3.7}])


def test_unmarked_mean_and_sd_rows_are_told_by_their_values():
    start = "id,fat,protein\nZero,0,0\nT1,3.0,3.1\nT1,3.4,3.3\nT1,3.2,3.2\n"
    assert read(start + "T1,0.283,0.141\n").results == [{"fat": 3.2, "protein": 3.2}]
    assert len(read(start + "T1,3.3,3.1\n").results) == 4


@pytest.mark.parametrize(("first", "second"), [("1", "2"), ("", "")])
def test_unmarked_rows_beside_a_column_of_replicates_take_their_date(first, second):
    rows = f"T1,{first},3.0,3.1,2026-03-02\nT1,{second},3.4,3.3,2026-03-02\n"
    content = f"id,rep,fat,protein,date\n{rows}T1,,3.2,3.2,\nT1,,0.283,0.141,\n"
    found = read(content)
    assert (found.results, found.times) == ([{"fat": 3.2, "protein": 3.2}], ["2026-03-02T00:00:00Z"])
    assert len(read(content.replace("T1,,0.283", "T1,4,0.283")).results) == 4


@pytest.mark.parametrize("positive", ["positive", "detected", "检出"])
@pytest.mark.parametrize("mean", ["", "-", "n/a", "negative"])
def test_a_positive_replicate_outlives_its_mean_row(positive, mean):
    rows = f"T1,1,3.0,negative\nT1,2,3.4,{positive}\nT1,3,3.2,negative\nT1,Mean,3.2,{mean}\n"
    assert read("id,rep,fat,antibiotics\n" + rows).results == [{"fat": 3.2, "antibiotics": "positive"}]


@pytest.mark.parametrize(
    "content",
    [
        "id,rep,fat,antibiotics\nT1,1,3.0,positive\nT1,2,3.4\nT1,Mean,3.2\nT2,1,3.0\nT2,Mean,3.0\n",
        "id,fat,protein,antibiotics\nZero,0,0,\nT1,3,3.1,positive\nT1,3.4,3.3,\nT1,3.2,3.2,\nT1,0.28,0.14,\n",
        "id,rep,analyte,value\nA,1,fat,3.0\nA,,antibiotics,positive\nA,2,fat,3.4\nA,Mean,fat,3.2\n",
        "id,rep,analyte,value\nA,1,antibiotics,positive\nA,2,antibiotics,negative\nA,Mean,antibiotics,\n",
    ],
    ids=["a short Mean row", "unmarked rows", "another analyte's Mean", "one result a row"],
)
def test_no_kind_of_mean_row_hides_a_positive(content):
    assert read(content).results[0]["antibiotics"] == "positive"


def test_a_mean_replaces_only_the_replicates_of_its_own_sample_and_analyte():
    assert read("id,rep,fat\nT1,1,2.0\nT2,Mean,3.2\n").results == [{"fat": 2}, {"fat": 3.2}]
    found = read("id,rep,analyte,value\nA,1,protein,2.1\nA,Mean,fat,3.2\n")
    assert found.results == [{"fat": 3.2, "protein": 2.1}]


def test_replicates_at_the_end_can_wait_for_their_mean():
    content = "id,rep,fat\nT1,1,3.0\nT1,2,3.4\nT1,Mean,3.2\nT2,1,2.0\n"
    assert read(content, await_means=True).ids == ["T1"]
    assert read(content).ids == ["T1", "T2"]


def test_a_header_before_each_row():
    found = read("".join(f"Sample ID,Date,Fat\nT{at},3/1{at}/2026,3.{at}\n" for at in range(3, 6)))
    assert (found.results, found.faults) == ([{"fat": 3.3}, {"fat": 3.4}, {"fat": 3.5}], [])


PINS = np.arange(240, 1300)
TRANSMITTANCE = np.round(1.1 + 0.3 * np.sin(PINS / 40), 6)
PIN_EXPORT = (
    "ID,A,B\n#inJob,1,2\nTime of Analysis,2026-03-02 06:14,2026-03-02 06:15\nPin Number,,\n"
    + "".join(f"{pin},{value},{value / 2}\n" for pin, value in zip(PINS, TRANSMITTANCE, strict=True))
    + "Matrix Column Number (matrix type=21),,\n1,1062.8,1007.5\nRaw data type 1000 is not available.,,\n"
)


def test_a_pin_export():
    found = read(PIN_EXPORT, scale="transmittance")
    assert (found.ids, found.times[1], found.results) == (["A", "B"], "2026-03-02T06:15:00Z", [{}, {}])
    np.testing.assert_allclose(found.spectra[0].axis, PINS * 3.858)
    np.testing.assert_allclose(found.spectra[1].values, -np.log10(TRANSMITTANCE / 2), atol=1e-6)
    assert read(PIN_EXPORT, scale="absorbance", pin_factor=3.85).spectra[0].axis[0] == 240 * 3.85


def test_a_pin_export_must_be_told_its_scale():
    with pytest.raises(LotwatchError, match="--scale transmittance"):
        read(PIN_EXPORT)
