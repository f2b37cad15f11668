import csv
import gzip
import io
import unicodedata

import pytest

from lotwatch.errors import LotwatchError
from tests.readers.reading import read

CLEAN = """\
id,time,supplier,fat,protein,aflatoxin_m1 (µg/kg),relative_density,somatic_cells,antibiotics
T-01,2026-03-02T06:14:00,Müller Hof,3.82,3.21,<0.02,1.031,1240,negative
T-02,2026-03-04T07:00:00,"Dale, North",2.5,,0.2,1.029,215,negative
T-03,2026-03-14T17:30:00,Müller Hof,3.9,2.61,ND,1.03,12500,positive
"""
HEADER, *BODY = CLEAN.splitlines(keepends=True)
CELLS = list(csv.reader(io.StringIO(CLEAN)))


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def european(rows):
    grouped = {"1240": "1.240", "12500": "12.500"}
    return [rows[0]] + [[grouped.get(cell, cell.replace(".", ",")) for cell in row] for row in rows[1:]]


def test_a_clean_file():
    found = read(CLEAN)
    assert found.ids == ["T-01", "T-02", "T-03"]
    assert found.times[2] == "2026-03-14T17:30:00Z"
    assert found.samples[1].descriptors == {"supplier": "Dale, North"}
    assert found.results[0] == {
        "fat": 3.82,
        "protein": 3.21,
        "aflatoxin_m1": "<0.02",
        "relative_density": 1.031,
        "somatic_cells": 1240,
        "antibiotics": "negative",
    }
    assert "protein" not in found.results[1]
    assert (found.faults, found.notes) == ([], [])


RESAVED = {
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": written(CELLS, delimiter="\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
    "bars": written(CELLS, delimiter="|"),
    "all quoted": written(CELLS, quoting=csv.QUOTE_ALL),
    "semicolons and decimal commas": written(european(CELLS), delimiter=";"),
    "quoted decimal commas": written(european(CELLS)),
    "thousands commas": CLEAN.replace("1240", '"1,240"').replace("12500", '"12,500"'),
    "thousands spaces": CLEAN.replace("1240", "1\u202f240").replace("12500", "12\u00a0500"),
    "separator line": "sep=;\n" + written(CELLS, delimiter=";"),
    "titles": "Intake report, March\n\nExported:,2026-03-15\nInstrument:,FT1\n" + CLEAN,
    "padded titles": "Intake report,,,,,,,,\n,,,,,,,,\n" + CLEAN,
    "group names": "Sample,,,Composition,,Safety,,,\n" + CLEAN,
    "units row": HEADER.replace(" (µg/kg)", "") + ",,,%,g/100 g,µg/kg,-,,\n" + "".join(BODY),
    "blank rows": HEADER + "\n,,,,,,,,\n".join(BODY) + "  \n\n",
    "repeated header": HEADER + HEADER.join(BODY),
    "totals and footer": CLEAN + "Total,,,10.22,5.82,,,13955,\nMean,,,3.4,2.9,,,,\nExported by the LIMS\n",
    "upper case": HEADER.upper().replace("ΜG", "µG") + "".join(BODY),
    "spaces": written([[f" {cell} " for cell in row] for row in CELLS]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "reversed columns": written([row[::-1] for row in CELLS]),
    "index column": written([[at or "", *row] for at, row in enumerate(CELLS)]),
    "one column a sample": written(zip(*CELLS, strict=True)),
    "chinese": (
        "样品编号,采样时间,供应商,脂肪,蛋白质,黄曲霉毒素M1（μg/kg）,相对密度,体细胞数,抗生素\n"
        + "".join(BODY).replace("ND", "未检出").replace("negative", "阴性").replace("positive", "阳性")
    ).encode("gb18030"),
}


@pytest.mark.parametrize("way", RESAVED)
def test_a_file_saved_another_way_reads_the_same(way):
    assert read(RESAVED[way]).whole == read(CLEAN).whole


@pytest.mark.parametrize(
    ("header", "cell", "expected"),
    [
        ("SNF", "8.5", {"nonfat_solids": 8.5}),
        ("NFS %", "8.5", {"nonfat_solids": 8.5}),
        ("% Fat", "3.5", {"fat": 3.5}),
        ("Fat [g/kg]", "35", {"fat": 3.5}),
        ("aflatoxin_m1_ng_kg", "50", {"aflatoxin_m1": 0.05}),
        ("AFM1 in ppt", "<20", {"aflatoxin_m1": "<0.02"}),
        ("aflatoxin_m1", "50 ng/kg", {"aflatoxin_m1": 0.05}),
        ("aflatoxin_m1 (ng kg⁻¹)", "50", {"aflatoxin_m1": 0.05}),
        ("aflatoxin_m1", "2 Microgram/kilogram", {"aflatoxin_m1": 2}),
        ("fat", "3.5%", {"fat": 3.5}),
        ("fat", "３．５", {"fat": 3.5}),
        ("freezing point", "−0.52", {"freezing_point": -0.52}),
        ("苯并[a]芘", "2", {"bap": 2}),
        ("B(a)P", "2", {"bap": 2}),
        ("vitamin c", "2", {"vitamin_c": 2}),
        ("antibiotics", "Positive.", {"antibiotics": "positive"}),
        *[("aflatoxin_m1", cell, {"aflatoxin_m1": "ND"}) for cell in ("<LOD", "ND", "n.d.", "未检出")],
        ("aflatoxin_m1", "<LOQ 0.6", {"aflatoxin_m1": "<0.6"}),
        ("aflatoxin_m1", ">100", {"aflatoxin_m1": ">100"}),
    ],
)
def test_names_units_and_censored_values(header, cell, expected):
    found = read(f"id,{header}\nT1,{cell}\n")
    assert (found.results, found.faults) == ([expected], [])


def test_russian_in_cp1251():
    found = read("номер пробы;поставщик;жир\nT1;Ферма Заря;3,8\n".encode("cp1251"))
    assert (found.results, found.samples[0].descriptors) == ([{"fat": 3.8}], {"supplier": "Ферма Заря"})


def test_utf8_is_never_taken_for_something_else():
    for supplier in ("Maë Mülô-Boçrötä", "抽琉柯技", "Leni ✅"):
        assert read(f"id,supplier,fat\nT1,{supplier},3.8\n").samples[0].descriptors["supplier"] == supplier


def test_the_first_accent_may_be_far_down():
    rows = "".join(f"T{at},Dale,3.8\n" for at in range(6000))
    found = read(f"id,supplier,fat\n{rows}Z,Laiterie Crémière,3.8\n".encode("cp1252"))
    assert found.samples[-1].descriptors["supplier"] == "Laiterie Crémière"


def test_an_unknown_unit_in_a_guessed_encoding_points_to_the_option():
    content = "id,脂肪,蛋白质,黄曲霉毒素M1 (礸/kg)\nT1,3.8,3.1,0.2\n".encode("gb18030")
    assert "--encoding" in read(content).faults[0]
    assert "--encoding" not in read(content, encoding="gb18030").faults[0]
    with pytest.raises(LotwatchError, match="not an encoding"):
        read(CLEAN, encoding="klingon")


def test_a_bad_cell_is_named_and_costs_nothing_else():
    found = read("id,fat,x\n\nT1,3.8.1,1\nT2,3.5,pending\nT3,3.6,2\n")
    assert found.results == [{"x": 1}, {"fat": 3.5}, {"fat": 3.6, "x": 2}]
    assert found.faults == [
        'results.csv line 3, column "fat": "3.8.1" is not a number',
        'results.csv line 4, column "x": "pending" is not a number',
    ]


def test_columns_that_are_left_out_are_named():
    found = read(
        "id,operator,address,tank id,fat,label\nT1,Ann,12 Mill Lane,7,3.8,1\n", ignore=("Label", "x")
    )
    assert found.results == [{"fat": 3.8}]
    assert '"operator", "address", "tank id"' in found.notes[0]
    assert 'no column "x" to ignore' in found.notes[1]


def test_a_column_that_is_blank_for_a_long_time_is_still_read():
    found = read("id,fat,lead\n" + "".join(f"T{at},3.8,\n" for at in range(12_000)) + "Z,3.8,0.4\n")
    assert found.results[-1] == {"fat": 3.8, "lead": 0.4}


def test_kept_columns_come_back_as_text():
    found = read("id,Batch,Class,x\nT1,L1,01,3\nT2,L2,,4\n", keep=("class", "lot"))
    assert [sample.descriptors for sample in found.samples] == [{"class": "01", "lot": "L1"}, {"lot": "L2"}]
    assert found.results == [{"x": 3}, {"x": 4}]
    with pytest.raises(LotwatchError, match='no column "grade"; it has "id", "x"'):
        read("id,x\nT1,3\n", keep=("grade",))


@pytest.mark.parametrize("row", ["T2,3,5,3.1", "T2,3.1", 'T2,"3.5,3.1'])
def test_a_row_whose_cells_may_have_shifted_is_rejected_whole(row):
    found = read(f"id,fat,protein\nT1,3.8,3.2\n{row}\nT3,3.9,3.3\nT4,3.7,3.0\n")
    assert found.ids == ["T1", "T3", "T4"]
    assert found.faults[0].startswith("results.csv line 3, the header has 3 cells, but this row has")


@pytest.mark.parametrize(("analyte", "cell"), [("antibiotics", "positive"), ("aflatoxin_m1", "ND")])
def test_results_in_words_above_a_wider_header_are_no_titles(analyte, cell):
    found = read(f"id,{analyte}\nT1,{cell}\nid,{analyte},fat\nT2,,3.8\n")
    assert found.results == [{analyte: cell}, {"fat": 3.8}]


def test_a_column_with_one_result_is_a_sample_and_one_with_a_remark_is_not():
    found = read("fat,3.8,2.5,checked\nprotein,3.1,,\n")
    assert (found.results, found.faults) == ([{"fat": 3.8, "protein": 3.1}, {"fat": 2.5}], [])


def test_a_writer_that_drops_trailing_blanks():
    found = read("id,fat,protein\nT1,3.8,3.2\nT2,3.5\nT3,3.6\n")
    assert (found.results[1:], found.faults) == ([{"fat": 3.5}, {"fat": 3.6}], [])


def test_line_breaks_in_cells_keep_the_line_numbers_right():
    found = read('id,supplier,fat\nT1,"Dale\nFarm",3.8\nT2,5" pipe,x\nT3,6" pipe,3.9\n')
    assert found.samples[0].descriptors["supplier"] == "Dale\nFarm"
    assert found.ids == ["T1", "T3"]
    assert found.faults[0].startswith("results.csv line 4,")


def test_a_number_that_nothing_settles_names_the_setting():
    content = "id;somatic_cells\nT1;1,240\n"
    assert "--decimal" in read(content).faults[0]
    assert read(content, decimal="comma").results == [{"somatic_cells": 1.24}]
    assert read(content, decimal="point").results == [{"somatic_cells": 1240}]


def test_one_column_with_decimal_commas():
    assert read("fat\n3,82\n3,5\n").results == [{"fat": 3.82}, {"fat": 3.5}]


def test_products_revisions_and_controls():
    found = read("id,product,revision,control,fat\nA,Edible Oil,,,99\nB,,2,yes,3\nC,Rohmilch,x,no,3\n")
    assert found.products == ["edible-oil", "raw-milk", "rohmilch"]
    assert [(sample.revision, sample.control) for sample in found.samples] == [
        (1, False),
        (2, True),
        (1, False),
    ]
    assert 'line 4, column "revision"' in found.faults[0]
    assert '"Rohmilch" has no profile' in found.notes[0]


def test_the_column_map():
    profile = """
        [reading]
        date_order = "mdy"
        controls = ["QC-*"]
        products = { Rohmilch = "raw-milk" }
        columns = { Ticket = "id", Wann = "time", F = "fat (g/kg)", Temp = "ignore", Art = "product" }
    """
    found = read("Sample,Ticket,Wann,F,Temp,Art\n1,QC-7,03/04/2026,35,4,ROHMILCH\n", profile=profile)
    assert found.whole == (["QC-7"], ["raw-milk"], ["2026-03-04T00:00:00Z"], [{}], [{"fat": 3.5}], [])
    assert found.samples[0].control


def test_a_catalogue():
    found = read(
        'code,product name,brand,price,ingredients\n007,Oat bar,Acme,$1.50,"oats, honey"\n', product=None
    )
    label = found.samples[0].label
    assert (found.products, found.ids) == (["catalogue"], ["007"])
    assert (label.ingredients, label.name, label.brand, label.price) == (
        "oats, honey",
        "Oat bar",
        "Acme",
        1.5,
    )


def test_made_up_ids():
    content = "fat,protein\n3.8,3.1\n3.8,3.1\n"
    ids = read(content).ids
    assert len(set(ids)) == 2
    assert read(content + "3.9,<3\n").ids[:2] == ids
    assert not {*ids} & {*read(content, "other.csv").ids}
    assert not {*ids} & {*read("fat,protein\n3.7,3.1\n3.8,3.1\n").ids}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        (bytes(range(256)) * 8, "not text"),
        ("<html><body>Signed out</body></html>", "add a header"),
        ("name,town\nAnn,Leeds\n", "none of its columns holds results"),
        ("3.8,3.8,4.6\n3.9,3.9,4.5\n3.7,3.7,4.5\n", "add a header"),
        (gzip.compress(CLEAN.encode())[:-20], "cannot read"),
        ("id,fat\nT1," + "9" * 5_000_000, "a line of over 4,000,000 characters"),
        ("id" + ",x" * 120_000 + "\n", "the limit is 110,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read(content, cause):
    with pytest.raises(LotwatchError, match=cause):
        read(content)


def test_a_gzip_bomb_is_refused():
    with pytest.raises(LotwatchError, match="unpacks to over 200 times"):
        read(gzip.compress(b"id,fat\n") + gzip.compress(b"T1,3.8\n" * 1_000_000) * 20)


def test_no_product():
    with pytest.raises(LotwatchError, match="--product"):
        read(CLEAN, product=None)


def test_words_that_mark_rows_are_ordinary_elsewhere():
    assert len(read("supplier,fat\nMax,3.8\nZero,3.5\nTotal,7.3\n").samples) == 2
    assert len(read("label,fat\nclean,3.8\nmean,3.5\n", keep=("label",)).samples) == 2
    assert len(read("id,revision,fat\nA,1,2.5\nA,2,3.5\nMean,,3\n").samples) == 2
    assert read("id,fat,test,result\nT1,2.5,intake,ok\n").results == [{"fat": 2.5}]
