import io
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doctriage.errors import InvalidInputError
from doctriage.readers import AmbiguousFileError, BadRow, ReadOptions, Row, read


def labels(rows):
    return [row.labels for row in rows]


@pytest.mark.parametrize(
    ("content", "option", "answer"),
    [
        ("body,content,label\na,b,c\n", "text_column", "content"),
        ("Anfrage,Antwort,label\na,b,c\n", "text_column", "anfrage"),
        ("my card broke,cards\nwhere is it,question\n", "text_column", "1"),
        ("text,category,tags\na,b,c\n", "label_column", "tags"),
        ("Ticket #,text,Component\n7,a,b\n", "label_column", "Component"),
        ("text,Team\na,b\n", "label_column", "none"),
        ('text,label\na,"Food, drink"\n', "label_separator", "none"),
        ("text,label\na,b;c\nd,e|f\n", "label_separator", "bar"),
        ("text,date\na,01/02/2024\n", "date_order", "dmy"),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(rows, content, option, answer):
    with pytest.raises(AmbiguousFileError, match="--" + option.replace("_", "-")) as doubt:
        rows(content)
    assert doubt.value.option == option
    assert doubt.value.columns == content.partition("\n")[0].split(",")
    assert {type(row) for row in rows(content, **{option: answer})} == {Row}


def test_a_ticket_number_is_the_id(rows):
    assert [row.document.id for row in rows("Ticket #,text,label\n007,a,b\n")] == ["007"]


def test_a_customers_message_is_the_text_unless_a_surer_header_is_there(rows):
    assert [row.document.text for row in rows("Customer message,Branch\na,b\n")] == ["a"]
    assert [row.document.text for row in rows("Customer message,Body\na,b\n")] == ["b"]


def test_a_table_without_a_header_keeps_its_first_row(rows):
    found = rows("where is it,question\nit broke,bug\n", text_column="1", label_column="2")
    assert [(row.document.text, *row.labels) for row in found] == [
        ("where is it", "question"),
        ("it broke", "bug"),
    ]


def test_a_named_column_that_is_missing_lists_those_there_are(rows):
    with pytest.raises(AmbiguousFileError, match=r"no column 'team'. It has 'text', 'label'"):
        rows("text,label\na,b\n", label_column="team")


def test_doubts_about_labels_do_not_stop_classifying(rows):
    assert labels(rows('text,category,tags\na,"b, c",d\n', ignore_labels=True)) == [None]


def test_commas_belong_to_labels_when_semicolons_separate_them(rows):
    assert labels(rows('text,label\na,"Food, drink"\nb,x;y\n')) == [("Food, drink",), ("x", "y")]


def test_a_blank_cell_is_not_labelled_unless_the_user_says_none_applies(rows):
    content = "text,label\na,\nb,[]\n"
    assert labels(rows(content)) == [None, ()]
    assert labels(rows(content, blank_means_none=True)) == [(), ()]


def test_all_zeros_mean_none_applies_and_a_stray_mark_is_a_bad_row(rows):
    found = rows("text,a,b\n" + "x,0,0\n" * 10 + "y,2,1\n")
    assert found[0].labels == ()
    assert found[-1] == BadRow("t.csv line 12", "'a' holds '2'. Write 0 or 1.")


def test_the_user_can_name_the_zero_one_columns(rows):
    [row] = rows("text,a,b,vip\nx,1,0,1\n", label_column="a,b")
    assert (row.labels, row.document.metadata) == (("a",), {"vip": "1"})


def test_zero_one_columns_stay_metadata_when_classifying(rows):
    assert rows("text,new,vip\nx,1,0\n", ignore_labels=True)[0].document.metadata == {"new": "1", "vip": "0"}


def test_where_a_person_can_be_asked_yes_no_columns_become_labels_only_on_their_word(rows):
    table = 'text,Urgent,"Paid, in full"\nx,Yes,Yes\ny,No,Yes\n'
    with pytest.raises(AmbiguousFileError, match="yes/no columns 'Urgent'") as doubt:
        rows(table, confirm_yes_no=True)
    chosen = rows(table, confirm_yes_no=True, label_column=doubt.value.columns[-1])
    assert labels(chosen) == labels(rows(table)) == [("Urgent", "Paid, in full"), ("Paid, in full",)]
    assert labels(rows(table, confirm_yes_no=True, label_column="none")) == [None, None]
    assert labels(rows("text,a,b\nx,1,0\n", confirm_yes_no=True)) == [("a",)]


@pytest.mark.parametrize(
    "spelling",
    [
        "05/Mär/24",
        "5. März 2024",
        "Di., 5. Mrz 2024 um 00:00 Uhr",
        "mardi 5 mars 2024",
        "mar, 5 mar 2024",
        "5 de marzo de 2024",
        "terça-feira, 5 de março de 2024",
        "5 maart 2024",
        "5 marca 2024",
        "5 марта 2024 г.",
        "5 MART 2024",
        "5 ΜΑΡΤΙΟΥ 2024",
        "2024. március 5.",
        "05/三月/24",
        "05/3月/24",
    ],
)
def test_month_names_are_read_in_other_languages(rows, spelling):
    assert rows(f"text;date\na;{spelling}\n")[0].document.date == datetime(2024, 3, 5, tzinfo=UTC)


def test_a_space_after_each_separator_is_not_part_of_the_cell(rows):
    [row] = rows('id, title, text\n1, Hello, "one, two"\n')
    assert (row.document.title, row.document.text) == ("Hello", "one, two")


def test_a_column_called_source_is_metadata(rows):
    [row] = rows("text,labels,source,label_source\na,b,model,crowd\n")
    assert (row.source, row.document.metadata) == (None, {"source": "model", "label_source": "crowd"})


def test_one_late_date_settles_the_order_of_all(rows):
    found = rows("text,date\n" + "a,01/02/2024\n" * 500 + "b,13/02/2024\n")
    assert found[0].document.date == datetime(2024, 2, 1, tzinfo=UTC)


def test_dates_in_both_orders_are_never_swapped_silently(rows):
    content = "text,date\na,13/02/2024\nb,02/13/2024\n"
    with pytest.raises(AmbiguousFileError, match="disagree"):
        rows(content)
    assert "not a date in the order dmy" in rows(content, date_order="dmy")[1].message


@pytest.mark.parametrize("spelling", ["45306.5", "1705320000", "1705320000000", "15 Jan 2024 07:00 EST"])
def test_serial_numbers_unix_times_and_zones_are_dates(rows, spelling):
    assert rows(f"text,date\na,{spelling}\n")[0].document.date == datetime(2024, 1, 15, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "spelling",
    ["soon", "12:30", "Monday", "3 March", "3 März", "3 jui 2024", "7", "2024-02-30", "1 May 2024 9:00 XYZ"],
)
def test_a_date_is_never_made_up(rows, spelling):
    assert "is not a date" in rows(f"text,date\na,{spelling}\n")[0].message


def test_bad_rows_are_named_by_their_first_line_and_the_rest_is_read(rows):
    found = rows('text,label\n"two\nlines",a\nx,y,z\n,b\nalone\nfine,c\n"open,d\nlost,e\n')
    assert [(row.place[11:], type(row)) for row in found] == [
        ("2", Row),
        ("4", BadRow),
        ("5", BadRow),
        ("6", BadRow),
        ("7", Row),
        ("8", BadRow),
    ]
    assert "lines 8 to 9" in found[-1].message


def test_a_tab_separated_cell_may_start_with_a_quotation(rows):
    assert rows('text\tlabel\n"No" he said\ta\n', "t.tsv")[0].document.text == '"No" he said'


def test_a_very_long_cell_is_read_and_one_past_the_limit_is_a_bad_row(rows):
    long, too_long = rows(f"text,label\n{'a ' * 500_000},x\n{'a' * 2_000_001},y\n")
    assert len(long.document.text) == 1_000_000
    assert "the limit is 2,000,000" in too_long.message


def test_an_accent_far_into_the_file_still_sets_the_encoding(rows):
    content = "text,label\n" + f"{'plain words ' * 100},a\n" * 400 + "Le café était très bon à côté,b\n"
    assert rows(content.encode("cp1252"))[-1].document.text == "Le café était très bon à côté"


def test_bytes_outside_the_encoding_are_a_bad_row(rows):
    good, bad = rows(b"text\nfine\ncaf\xe9\n", encoding="utf-8")
    assert (good.document.text, bad.place) == ("fine", "t.csv line 3")


def test_the_notes_say_how_the_file_was_read():
    reading = read(io.BytesIO("Report\nBody;Tags;Team;Date\né;;x;13.01.2024\n".encode()), name="t.csv")
    list(reading)
    assert reading.columns == ["Body", "Tags", "Team", "Date"]
    assert reading.notes == [
        "Read t.csv as a semicolon-separated table in utf-8.",
        "The header is at t.csv line 2. What stands above it is left out.",
        "Took text from 'Body', date from 'Date', labels from 'Tags'.",
        "Kept as metadata: 'Team'.",
        "Dates have the day first.",
        "A blank label means not labelled yet. If no label applies there, give --blank-means-none.",
    ]


def test_progress_rises_to_one():
    reading = read(io.BytesIO(b"text\n" + b"some words to fill the line\n" * 2000), name="t.csv")
    shares = [reading.progress for _ in reading]
    assert shares == sorted(shares)
    assert 0.3 < shares[1000] < 0.7
    assert reading.progress == 1


@pytest.mark.parametrize(
    "options", [{"format": "doc"}, {"encoding": "hex"}, {"delimiter": "::"}, {"date_order": "x"}]
)
def test_a_wrong_option_is_refused_by_its_flag(options):
    with pytest.raises(InvalidInputError, match="--" + next(iter(options)).replace("_", "-")):
        ReadOptions(**options)


def test_two_likely_sheets_need_a_choice(rows, workbook):
    book = workbook({"May": [["text"], ["a"]], "June": [["text"], ["b"]]})
    with pytest.raises(AmbiguousFileError, match="--sheet") as doubt:
        rows(book, "t.xlsx")
    assert doubt.value.columns == ["May", "June"]
    [row] = rows(book, "t.xlsx", sheet="june")
    assert (row.document.text, row.place) == ("b", "t.xlsx sheet 'June' row 2")


def test_numbers_and_merged_cells_read_as_the_eye_sees_them(rows, workbook):
    table = [[], ["", "id", "text", "label"], ["", 7, "a"], ["", 8, "b"], ["", 9, "c"]]
    book = workbook({"S": table}, lambda book: book.worksheets()[0].merge_range("D3:D4", "bug"))
    assert [(row.document.id, row.labels) for row in rows(book, "t.xlsx")] == [
        ("7", ("bug",)),
        ("8", ("bug",)),
        ("9", None),
    ]


PIECES = [
    "text",
    "label",
    "date",
    "id",
    "labels",
    "label_source",
    "continued",
    "metadata",
    "data",
    "1",
    "1/2/24",
    "é",
]
PIECES += [*',;\t|"\n\r[]{}: \0', '{"text":', '"labels":', "null", "__label__", "text,label,date\n"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["t.csv", "t.json", "t.jsonl", "t"]))
def test_any_text_gives_rows_or_a_message(pieces, name):
    try:
        assert list(read(io.BytesIO("".join(pieces).encode()), name=name))
    except InvalidInputError as error:
        assert name in str(error)  # noqa: PT017
