import io
import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest

from lotwatch.errors import LotwatchError
from lotwatch.readers import ReadOptions, read_file
from tests.readers.reading import read


def workbook(*, change=lambda sheet: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        change(sheet)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def test_typed_cells_under_a_title():
    rows = [
        ["Intake"],
        [],
        [None, "id", "time", "fat", "relative_density", "aflatoxin_m1"],
        [None, 1001, datetime(2026, 3, 2, 6, 14), 3.3 - 0.2, 1.032, "<0,02"],
        [None, "T2", date(2026, 3, 3), "x", 1.029, "<0,05"],
    ]
    found = read(workbook(March=rows), "a.xlsx")
    assert (found.ids, found.times) == (["1001", "T2"], ["2026-03-02T06:14:00Z", "2026-03-03T00:00:00Z"])
    assert found.results[0] == {"fat": 3.1, "relative_density": 1.032, "aflatoxin_m1": "<0.02"}
    assert found.faults == ['a.xlsx row 5, column "fat": "x" is not a number']


def test_a_date_cell_and_a_time_cell():
    rows = [["id", "Date", "Time", "fat"], ["T1", datetime(2026, 3, 2), time(6, 14), 3.8]]
    assert read(workbook(A=rows), "a.xlsx").times == ["2026-03-02T06:14:00Z"]


def test_a_percentage_is_read_as_it_is_shown():
    def as_percentage(sheet):
        sheet["B2"].number_format = "0.0%"

    found = read(workbook(A=[["id", "fat"], ["T1", 0.038], ["T2", 3.9]], change=as_percentage), "a.xlsx")
    assert found.results == [{"fat": 3.8}, {"fat": 3.9}]


def test_a_failed_formula_is_not_a_blank():
    found = read(workbook(A=[["id", "fat", "protein"], ["T1", "#DIV/0!", 3], ["T2", 3, "=1+2"]]), "a.xlsx")
    assert "#DIV/0!" in found.faults[0]
    assert "never calculated" in found.faults[1]


def test_sheets_with_the_same_kind_of_table_are_all_read():
    content = workbook(
        Cover=[["Client", "Acme"], ["Pages", 3]],
        March=[["id", "fat", "protein"], ["T1", 3.8, 3]],
        April=[["id", "fat", "protein"], ["T2", "x", 3]],
    )
    found = read(content, "a.xlsx")
    assert found.ids == ["T1", "T2"]
    assert found.faults[0].startswith('a.xlsx sheet "April" row 2,')
    assert '"Cover"' in found.notes[0]
    assert read(content, "a.xlsx", sheet="april").ids == ["T2"]
    with pytest.raises(LotwatchError, match='no sheet "May"'):
        read(content, "a.xlsx", sheet="May")


def test_a_sheet_of_other_analytes_is_read_and_one_of_limits_is_not():
    content = workbook(
        Composition=[["id", "date", "lot", "fat", "protein"], ["T1", "2026-03-02", "L1", 3.8, 3.2]],
        Toxins=[["Sample", "AFM1"], ["T1", 5]],
        Limits=[["market", "aflatoxin_m1"], ["eu", 0.05]],
    )
    found = read(content, "a.xlsx")
    assert (found.ids, found.results[1]) == (["T1", "T1"], {"aflatoxin_m1": 5})
    assert 'sheets left out: "Limits";' in found.notes[0]


def test_a_sheet_that_cannot_be_read_costs_no_other(tmp_path):
    header, path = ["id", "date", "fat"], tmp_path / "a.xlsx"
    path.write_bytes(workbook(A=[header, ["T1", "03/04/2026", 3.8]], B=[header, ["T2", "13/04/2026", 2.5]]))
    chunks = read_file(path, ReadOptions(product="raw-milk"))
    assert next(chunks)[0].ids == ["T2"]
    with pytest.raises(LotwatchError, match=r'ambiguous.*sheet "A"'):
        next(chunks)


def test_a_sheet_with_one_far_cell_is_refused_before_it_is_built():
    content = workbook(A=[["id", "fat"]], change=lambda sheet: sheet.cell(1_048_576, 16_384, 1))
    with pytest.raises(LotwatchError, match="span over 20,000,000 cells"):
        read(content, "a.xlsx")


def test_a_zip_bomb_and_a_cut_workbook_are_refused():
    content = io.BytesIO(workbook(A=[["id", "fat"]]))
    with pytest.raises(LotwatchError, match="cut short"):
        read(content.getvalue()[:-100], "a.xlsx")
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/filler.xml", bytes(51_000_000))
    with pytest.raises(LotwatchError, match="unpacks to over"):
        read(content.getvalue(), "a.xlsx")
