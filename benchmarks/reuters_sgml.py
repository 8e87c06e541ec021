"""Makes the corpora `reuters` (ModApte) and `reuters90` from the original reuters21578.tar.gz."""

import argparse
import gzip
import html
import json
import re
import tarfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.report import table

Story = dict[str, Any]


def stories(archive: Path) -> Iterator[tuple[str, Story]]:
    """The ModApte stories, each with its side: train or test."""
    with tarfile.open(archive) as files:
        for name in sorted(name for name in files.getnames() if name.endswith(".sgm")):
            file = files.extractfile(name)
            sgml = file.read().decode("latin-1") if file else ""
            for head, body in re.findall(r"<REUTERS(.*?)>(.*?)</REUTERS>", sgml, re.DOTALL):
                attributes = dict(re.findall(r'(\w+)="(.*?)"', head))
                if attributes["TOPICS"] == "YES" and attributes["LEWISSPLIT"] in ("TRAIN", "TEST"):
                    yield attributes["LEWISSPLIT"].lower(), _story(attributes["NEWID"], body)


def convert(archive: Path) -> dict[str, list[Story]]:
    found = list(stories(archive))
    sides = {side: [story for own, story in found if own == side] for side in ("train", "test")}
    shared = set.intersection(
        *({label for story in side for label in story["labels"]} for side in sides.values())
    )
    parts = {f"reuters/{side}": each for side, each in sides.items()}
    for side, each in sides.items():
        narrowed = (story | {"labels": sorted(shared.intersection(story["labels"]))} for story in each)
        parts[f"reuters90/{side}"] = [story for story in narrowed if story["labels"]]
    return parts


def _story(number: str, sgml: str) -> Story:
    # An unprocessed story has its text loose in the TEXT element.
    text = _element("TEXT" if '<TEXT TYPE="UNPROC">' in sgml else "BODY", sgml)
    labels = sorted(set(re.findall("<D>(.*?)</D>", _element("TOPICS", sgml))))
    story = {"id": number, "title": _plain(_element("TITLE", sgml)), "text": _plain(text), "labels": labels}
    if moment := re.search(r"\d+-[A-Z]{3}-\d{4} +\d\d:\d\d:\d\d", _element("DATE", sgml)):
        story["date"] = datetime.strptime(moment[0], "%d-%b-%Y %H:%M:%S").isoformat()  # noqa: DTZ007
    return story


def _element(name: str, sgml: str) -> str:
    found = re.search(f"<{name}[^>]*>(.*?)</{name}>", sgml, re.DOTALL)
    return found[1] if found else ""


def _plain(sgml: str) -> str:
    return html.unescape(sgml).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("folder", type=Path, help="where to write; then set DOCTRIAGE_CORPORA to it")
    arguments = parser.parse_args()
    parts = convert(arguments.archive)
    for name, each in parts.items():
        path = arguments.folder / f"{name}.jsonl.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        with gzip.open(path, "wt", encoding="utf-8") as file:
            file.writelines(json.dumps(story) + "\n" for story in each)
    table("Written", ("Part", "Documents"), [(name, len(each)) for name, each in parts.items()])


if __name__ == "__main__":
    main()
