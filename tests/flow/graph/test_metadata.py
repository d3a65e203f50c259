import pytest
from hypothesis import given
from hypothesis import strategies as st

from memex import Field, MemexError
from memex.flow.graph.metadata import Shape
from memex.flow.graph.model import Metadata
from tests.support.graphs import chain, csv_rows, json_reader, output_of


def converted(values, **options):
    shape = Shape(Metadata("m", [Field("v", **options)]))
    return [each["v"] for each in shape.apply([{"v": value} for value in values])]


def test_fields_are_selected_renamed_trimmed_and_sized():
    record = {"Title": "  Über uns ", "x": 1, "by": [{"name": "A"}, {"name": "B"}]}
    fields = [
        Field("title", trim=True, size=4),
        Field("title", rename="whole"),
        Field("by.name", rename="names", type="string"),
        Field("by.2.name", rename="second"),
    ]
    expected = {"title": "Über", "whole": "  Über uns ", "names": "A, B", "second": "B"}
    assert output_of(json_reader([record]), fields=fields) == [expected]


def test_a_field_that_no_record_has_is_empty_and_warned_of():
    graph = chain(json_reader([{"title": "a"}]), ("CSV_WRITER", {"url": "o.csv"}), fields=["titel"])
    assert graph.run().warnings == ["No record has the field `titel`. Did you mean title?"]
    assert csv_rows("o.csv") == [["titel"], [""]]


def test_no_records_still_give_the_header():
    chain(json_reader([]), "UNIQUE", ("CSV_WRITER", {"url": "o.csv"}), fields=["a", "b"]).run()
    assert csv_rows("o.csv") == [["a", "b"]]


@pytest.mark.parametrize(
    ("options", "values", "expected"),
    [
        (
            {"type": "integer"},
            [" 7 ", "-3", "2.0", 4.0, "1 234", "", None],
            [7, -3, 2, 4, 1234, None, None],
        ),
        ({"type": "number"}, ["1.234", "1,234.5", "1,234", "1e3"], [1.234, 1234.5, 1234, 1000]),
        ({"type": "number"}, ["12,5", "1.234", "1.234,5", "−0,25"], [12.5, 1234, 1234.5, -0.25]),
        ({"type": "number", "decimal": ","}, ["1.234", "1,234"], [1234, 1.234]),
        ({"type": "Boolean"}, ["TRUE", "no", 1, False], [True, False, True, False]),
        ({"type": "string"}, [1, True, {"a": 1}], ["1", "true", '{"a":1}']),
        ({"type": "date", "format": "%m/%d/%Y"}, ["03/04/2024"], ["2024-03-04"]),
        (
            {"type": "date"},
            [
                "2024-03-14T23:00:00Z",
                "14.3.2024",
                "3/14/2024 9:05",
                "Thu, 14 Mar 2024 10:00:00 GMT",
            ],
            ["2024-03-14"] * 4,
        ),
    ],
)
def test_values_get_their_type(options, values, expected):
    assert converted(values, **options) == expected


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        ("integer", ["1", "x"], "Record 2, field `v`: 'x' is not a number"),
        ("integer", ["1.5"], "not a whole number"),
        ("integer", ["1.000"], "may be 1.0 or 1000"),
        ("number", ["1,234"], "may be 1234 or 1.234"),
        ("number", ["1.234", "12,5"], "'1.234' may be"),
        ("number", ["1.5", "2,5"], "decimal mark"),
        ("number", ["nan"], "not a number"),
        ("number", ["1e999"], "not a number"),
        ("boolean", ["maybe"], "neither true nor false"),
        ("date", ["03/04/2024"], "may be 2024-03-04 or 2024-04-03.*format"),
    ],
)
def test_a_doubtful_value_is_named(kind, values, message):
    with pytest.raises(MemexError, match=message):
        converted(values, type=kind)


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_amounts_in_any_usual_spelling_are_read(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert converted([text], type="number") == [cents / 100]
