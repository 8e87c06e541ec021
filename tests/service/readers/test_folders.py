import os

import pytest

from doctriage.errors import InvalidInputError
from doctriage.readers import AmbiguousFileError, BadRow, read


def named(rows):
    return [(row.document.id, row.labels) for row in rows]


def test_files_of_one_name_in_two_folders_stay_two_documents(rows, zipped):
    found = rows(zipped({"ham/1.txt": "hello", "spam/1.txt": "buy", "spam/.DS_Store": b"\0"}), "t.zip")
    assert named(found) == [("ham/1.txt", ("ham",)), ("spam/1.txt", ("spam",))]


def test_the_folder_that_was_zipped_is_not_a_label(rows, zipped):
    assert named(rows(zipped({"inbox/1.txt": "hello"}), "inbox.zip")) == [("1.txt", None)]


def test_two_levels_that_could_each_be_the_label_need_a_choice(rows, zipped):
    archive = zipped({"train/spam/1.txt": "buy", "test/spam/1.txt": "sell"})
    with pytest.raises(AmbiguousFileError, match="--label-column 1"):
        rows(archive, "t.zip")
    assert [row.labels for row in rows(archive, "t.zip", label_column="2")] == [("spam",), ("spam",)]
    assert [row.labels for row in rows(archive, "t.zip", label_column="none")] == [None, None]


def test_a_collection_inside_a_folder_takes_the_label_unless_it_has_its_own(rows, zipped):
    found = rows(zipped({"ham/a.csv": "text,label\nx,\ny,other\nz,[]\n", "spam/b.txt": "buy"}), "t.zip")
    assert [row.labels for row in found] == [("ham",), ("other",), (), ("spam",)]


def test_what_cannot_be_read_in_a_folder_is_a_bad_row(tmp_path, pdf, zipped):
    folder = tmp_path / "in"
    (folder / "bills").mkdir(parents=True)
    for name, data in {"good.pdf": pdf("Total"), "scan.pdf": pdf(""), "more.zip": zipped({"a": "b"})}.items():
        (folder / "bills" / name).write_bytes(data)
    os.mkfifo(folder / "bills/pipe")
    (folder / "bills/loop").symlink_to(folder)
    good, *bad = read(folder)
    assert (good.document.text, good.labels) == ("Total", ("bills",))
    assert [row.place for row in bad if isinstance(row, BadRow)] == [
        "in/bills/more.zip",
        "in/bills/pipe",
        "in/bills/scan.pdf",
    ]


def test_a_missing_path_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(InvalidInputError, match="No such file"):
        list(read(tmp_path / "absent.csv"))
    with pytest.raises(InvalidInputError, match="holds no documents"):
        list(read(tmp_path))
