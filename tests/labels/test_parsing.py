import contextlib
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lotwatch.labels.parsing import MAX_CHARS, MAX_DEPTH, UnreadableListError, parse, without


def keys(items):
    return [item.key for item in items]


def test_brackets_of_any_kind_nest():
    read = parse("Chocolate (sugar, emulsifier [soy {lecithin}]), salt")
    assert [(item.key, item.depth) for item in read.listed] == [
        ("chocol", 0), ("sugar", 1), ("emulsifi", 1), ("soy", 2), ("lecithin", 3), ("salt", 0),
    ]  # fmt: skip


@pytest.mark.parametrize(
    "printed",
    [
        "INGREDIENTS: WATER, SUGAR, AND SALT.",
        "Organic water*, sugars†; salt",
        "water 80%, sugar (12,5 %), 0.5% salt",
        "water, contains 2% or less of: sugar, salt",
        "water, contains less than 2% of each of the following: sugar, salt",
        "water, sugar and less than .5% of salt",
        "water, sugar, not more than two percent salt",
        "water\nsugar\nsalt",
        "ｗａｔｅｒ，ｓｕｇａｒ，ｓａｌｔ",
        "water), sugar]], salt (",
        "water, sugar, salt. Free from milk, egg and soy.",
        "water, no milk added, sugar, salt. Contains no egg, wheat.",
        "water, no fat or milk added, no milk added or egg, no added salt or soy, sugar, salt",
        "no salt added water, no artificial colors added sugar, no added sugar salt",
        "water, no salt added except in soy, no sodium caseinate, no more than 2% sugar added, salt",
        "no salt water, no fat sugar, salt",
    ],
)
def test_the_ways_of_printing_one_list(printed):
    assert not parse(printed).warned
    assert keys(parse(printed).listed) == ["water", "sugar", "salt"]


@pytest.mark.parametrize(
    ("printed", "listed", "warned"),
    [
        ("oats. May contain milk, egg.", ["oat"], ["milk", "egg"]),
        ("oats, may also contain traces of milk", ["oat"], ["milk"]),
        ("oil (may contain soy, palm), salt", ["oil", "salt"], ["soy", "palm"]),
        ("oats. May contain: milk. Contains: soy.", ["oat", "soy"], ["milk"]),
        ("oats. May contain whey (contains milk), egg", ["oat"], ["whey", "milk", "egg"]),
        ("oats. Made in a facility with milk, egg", ["oat"], ["milk", "egg"]),
        ("oats. Made in a bakery that also contains milk", ["oat"], ["that also", "milk"]),
        ("oats. Milk and egg may be present.", ["oat"], ["milk and egg"]),
        ("oats, may contain 2% or less of milk", ["oat"], ["milk"]),
        ("oats. May contain: yellow no. 5, milk", ["oat"], ["yellow 5", "milk"]),
    ],
)
def test_a_warning_is_no_ingredient(printed, listed, warned):
    read = parse(printed)
    assert (keys(read.listed), keys(read.warned)) == (listed, warned)


@pytest.mark.parametrize(
    ("printed", "why"),
    [
        ("  ", "is empty"),
        ("?? (12%), 7", "names no ingredient"),
        ("N/A", "names no ingredient"),
        ("May contain milk", "names no ingredient"),
        ("salt," * MAX_CHARS, "at most 20,000"),
        ("salt(" * (MAX_DEPTH + 1), "brackets deep"),
    ],
    ids=lambda text: text[:20],
)
def test_an_unreadable_list_says_why(printed, why):
    with pytest.raises(UnreadableListError, match=why):
        parse(printed)


def test_removing_a_phrase_leaves_no_gap():
    listed = parse("salt, coating (milk chocolate (sugar, milk), wax)").listed
    assert without(listed, lambda key: "milk" in key) == parse("salt, coating (sugar, wax)").listed


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from([*"()[],.:%2 ", "salt", "may contain ", "no "]) | st.text(max_size=3)).map(
        "".join
    )
)
def test_any_text_is_a_well_formed_list_or_refused(text):
    with contextlib.suppress(UnreadableListError):
        listed = parse(text).listed
        depths = [-1] + [item.depth for item in listed]
        assert all(keys(listed))
        assert all(0 <= depth <= before + 1 for before, depth in pairwise(depths))
