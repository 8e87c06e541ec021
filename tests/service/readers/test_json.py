import io
import json
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doctriage.errors import InvalidInputError
from doctriage.readers import BadRow, Row, read


def test_bad_lines_are_named_and_the_rest_is_read(rows):
    lines = [
        '{"label": "a"}',
        '{"text": "ok"}',
        '{"text": ',
        "",
        "[1]",
        '{"text": ["a"]}',
        "[" * 100_000,
        "{}",
    ]
    found = rows("\n".join(lines), "t.jsonl")
    assert [row.place for row in found if isinstance(row, BadRow)] == [
        f"t.jsonl line {n}" for n in (1, 3, 5, 6, 7, 8)
    ]
    assert found[1].document.text == "ok"


def test_a_list_of_labels_is_taken_as_it_stands(rows):
    values = [["Food, drink", "a;b"], [], None, 3, [{"name": "bug"}]]
    found = rows(json.dumps([{"text": "a", "labels": value} for value in values]), "t.json")
    assert [row.labels for row in found] == [("Food, drink", "a;b"), (), None, ("3",), ("bug",)]


def test_labels_that_start_far_into_the_file_are_found(rows):
    assert rows('{"text": "a"}\n' * 500 + '{"text": "b", "label": "x"}', "t.jsonl")[-1].labels == ("x",)


def test_other_fields_and_the_metadata_object_become_metadata(rows):
    [row] = rows('{"id": 7, "text": "a", "pages": 3, "metadata": {"by": ["Ann"]}}', "t.jsonl")
    assert (row.document.id, row.document.metadata) == ("7", {"pages": 3, "by": ["Ann"]})


def test_a_list_inside_a_document_is_not_taken_for_the_documents(rows):
    assert rows('{"text": "a", "items": [{"name": "b"}]}', "t.json")[0].document.text == "a"
    with pytest.raises(InvalidInputError, match="a text of its own"):
        rows('{"items": [{"name": "b"}], "text": "a"}', "t.json")


def test_a_list_that_is_cut_short_is_refused_with_its_line(rows):
    with pytest.raises(InvalidInputError, match="cut short or is not valid JSON at line 3"):
        rows('[\n{"text": "a"},\n{"text": "b', "t.json")


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.text(), st.integers(0, 70_000)), min_size=1, max_size=5), st.sampled_from([None, 1])
)
def test_a_list_reads_the_same_wherever_the_buffer_ends(items, indent):
    texts = [text.replace("\0", "") + "x" * padding for text, padding in items]
    data = json.dumps({"data": [{"text": text} for text in texts], "total": 12345}, indent=indent).encode()
    assert [row.document.text for row in read(io.BytesIO(data), name="t.json")] == texts


@pytest.mark.parametrize("name", ["germeval/train", "cranfield/docs", "thucnews/test", "reuters/test"])
def test_public_corpora_need_no_option(corpora, corpus, name):
    reading = read(corpora / f"{name}.jsonl.gz")
    found = list(islice(reading, 1500))
    reading.close()
    assert {type(row) for row in found} == {Row}
    assert [(row.document.id, row.document.text, list(row.labels)) for row in found] == [
        (record["id"], record["text"], record["labels"]) for record in corpus(name)[:1500]
    ]
