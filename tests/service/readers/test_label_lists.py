import io

import pytest

from doctriage.errors import InvalidInputError
from doctriage.readers import LabelEntry, read_labels

TREE = [LabelEntry("Food, drink", None, "What we serve"), LabelEntry("Tea", "Food, drink", "")]


def entries(text, name="labels.txt"):
    return read_labels(io.BytesIO(text.encode()), name)


def test_a_plain_list_has_one_label_a_line():
    assert entries("Food, drink\r\n\r\n tea \r\nTEA") == [LabelEntry("Food, drink"), LabelEntry("tea")]


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_table_gives_parents_and_descriptions(delimiter):
    table = 'Parent|Label|Description\n"food, drink"|Tea|\n|"Food, drink"|What we serve\n'
    assert entries(table.replace("|", delimiter).replace("food", "Food"), "labels.csv") == TREE


def test_a_workbook_gives_the_same(workbook):
    table = [["label", "parent", "description"], ["Food, drink", "", "What we serve"], ["Tea", "food, drink"]]
    assert read_labels(io.BytesIO(workbook({"S": table})), "labels.xlsx") == TREE


def test_a_real_hierarchy_is_parent_then_child(corpora):
    parents = {entry.name: entry.parent for entry in read_labels(corpora / "germeval/hierarchy.tsv")}
    assert len(parents) == 343
    assert parents["Märchen, Sagen"] == "Kinderbuch & Jugendbuch"
    assert parents["Kinderbuch & Jugendbuch"] is None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a\tb\nc\tb\n", "line 2: 'b' is already under 'a'"),
        ("a\tb\nb\ta\n", "line 2: 'a' would be under itself"),
        ("a\tb\tc\n", "line 1: It has too many cells"),
        ("label,parent\n,a\n", "line 2: A label is blank"),
        pytest.param("".join(f"{n}\t{n + 1}\n" for n in range(60)), "over 50 levels", id="deep"),
        ("label\n", "holds no labels"),
    ],
)
def test_a_fault_is_named_by_its_line(text, reason):
    with pytest.raises(InvalidInputError, match=reason):
        entries(text)
