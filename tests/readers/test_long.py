from tests.readers.reading import read


def test_a_lims_export():
    found = read(
        "Sample ID;Sampled on;Parameter;Result;Unit;LOD;LOQ;Uncertainty;Method\n"
        "A;2026-03-02;Fat;38,2;g/kg;;;0,5;IR\n"
        "B;2026-03-03;AFM1;<LOQ;ng/kg;10;30;;LC\n"
        "A;2026-03-02;Aflatoxin M1;n.d.;µg/kg;0,01;0,03;;LC\n"
        "B;2026-03-03;Fat;3,1;%;;;10%;IR\n"
        "B;2026-03-03;Antibiotics;positive;-;;;;Kit\n"
    )
    assert (found.ids, found.faults) == (["A", "B"], [])
    assert found.results == [
        {"fat": 3.82, "aflatoxin_m1": "<0.01"},
        {"fat": 3.1, "aflatoxin_m1": "<0.03", "antibiotics": "positive"},
    ]
    assert [sample.results["fat"].uncertainty for sample in found.samples] == [0.05, 0.31]
    assert '"Method"' in found.notes[0]


def test_ssd2():
    found = read(
        "sampId,sampCountry,sampY,sampM,sampD,paramCode,paramText,resUnit,resLOD,resLOQ,resVal,resType,resQualValue\n"
        "S1,IT,2025,3,4,RF-1,Benzo[a]pyrene,G050A,0.1,0.3,2.4,VAL,\n"
        "S1,IT,2025,3,4,RF-2,Chrysene,G050A,0.1,0.3,,LOQ,\n"
        "S2,FR,2025,11,,RF-1,Benzo[a]pyrene,G061A,0.0001,0.0003,0,LOD,\n"
        "S2,FR,2025,11,,RF-3,Inhibitors,,,,,BIN,POS\n",
        product="edible-oil",
    )
    assert found.results == [{"bap": 2.4, "chrysene": "<0.3"}, {"bap": "<0.1", "antibiotics": "positive"}]
    assert found.times == ["2025-03-04T00:00:00Z", "2025-11-01T00:00:00Z"]
    assert found.samples[0].descriptors == {"region": "IT"}


def test_a_sign_in_its_own_column():
    found = read(
        "id,analyte,qualifier,value\nA,aflatoxin_m1,<,0.1\nB,aflatoxin_m1,>,5\nC,aflatoxin_m1,??,5\n"
    )
    assert found.results == [{"aflatoxin_m1": "<0.1"}, {"aflatoxin_m1": ">5"}]
    assert found.faults[0].startswith("results.csv line 4,")


def test_a_bad_result_is_reported_at_its_own_line():
    found = read("id,analyte,value\nA,fat,3.8\nA,protein,oops\nA,,4\n")
    assert found.results == [{"fat": 3.8}]
    assert sorted(fault[:19] for fault in found.faults) == ["results.csv line 3,", "results.csv line 4,"]


def test_an_analyte_that_comes_twice_is_not_overwritten():
    assert read("id,analyte,value\nA,fat,2.5\nA,fat,3.5\n").results == [{"fat": 2.5}, {"fat": 3.5}]


def test_an_id_printed_only_on_the_first_result():
    found = read("id,date,analyte,value\nA,2026-03-02,fat,3.8\n,,protein,3.1\nB,2026-03-02,fat,3.5\n")
    assert found.results == [{"fat": 3.8, "protein": 3.1}, {"fat": 3.5}]


def test_a_product_printed_only_on_the_first_result():
    rows = "A,raw-milk,fat,3.8\nB,edible-oil,bap,1\n,,lead,5\nB,,chrysene,2\nC,,fat,3.5\n"
    found = read("id,product,analyte,value\n" + rows)
    assert found.products == ["raw-milk", "edible-oil", "raw-milk"]
    assert found.results == [{"fat": 3.8}, {"bap": 1, "lead": 5, "chrysene": 2}, {"fat": 3.5}]


def test_a_value_above_its_detection_limits_is_not_shrunk_to_them():
    rows = "".join(f"T{value},aflatoxin_m1,{value},LOD,0.01,0.03\n" for value in (0, 0.015, 5))
    found = read("id,analyte,value,result type,lod,loq\n" + rows)
    assert [one["aflatoxin_m1"] for one in found.results] == ["<0.01", "<0.01", "<5"]


def test_a_descriptor_on_a_later_row_counts():
    assert read("id,lot,analyte,value\nA,,fat,3.8\nA,L1,protein,3\n").samples[0].descriptors == {"lot": "L1"}


def test_analytes_can_be_mapped_and_ignored():
    profile = '[reading.columns]\n"RF-1" = "fat"\nU7 = "g/kg"'
    assert read(
        "id,analyte,value,unit\nA,RF-1,38,U7\nA,temp,4,\n", profile=profile, ignore=("temp",)
    ).results == [{"fat": 3.8}]


def test_no_sample_is_split_between_chunks():
    names = ("fat", "protein", "lactose")
    found = read(
        "id,analyte,value\n" + "".join(f"T{at},{name},3.5\n" for at in range(7000) for name in names)
    )
    assert found.results == [dict.fromkeys(names, 3.5)] * 7000


def test_a_report_on_one_sample():
    found = read("Sample:,T-9,Lot:,L1\nDate: 2026-03-02\n\nParameter,Result,Unit\nFat,3.8,%\nProtein,2.5,%\n")
    assert found.whole == (
        ["T-9"],
        ["raw-milk"],
        ["2026-03-02T00:00:00Z"],
        [{"lot": "L1"}],
        [{"fat": 3.8, "protein": 2.5}],
        [],
    )
