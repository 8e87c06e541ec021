"""How training's time and memory grow with documents and with labels. It reads /proc, so needs Linux."""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import corpora
from benchmarks.report import note, percent, table, timed
from doctriage_models import Example, TrainingOptions

PARTS = ("arxiv", "streaming", "labels")


class StoredExamples(Sequence[Example]):
    """Examples read from a database as they are needed, as the service gives them."""

    def __init__(self, database: sqlite3.Connection):
        self._database = database

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM documents").fetchone()[0])

    def __iter__(self) -> Iterator[Example]:
        return (
            corpora.example(json.loads(row)) for (row,) in self._database.execute("SELECT * FROM documents")
        )

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]


def generated(documents: int, labels: int) -> Iterator[dict[str, Any]]:
    """Common words with a few of each label's own. Both labels and words have long tails."""
    random = np.random.default_rng(0)
    words = np.array(
        ["".join(each) for each in random.choice(list("abcdefghijklmnopqrstuvwxyz"), (50_000, 7))]
    )
    topics = random.integers(len(words), size=(labels, 20))
    for number in range(documents):
        own = {number % labels, *(random.zipf(1.5, random.integers(3)) % labels).tolist()}
        drawn = [random.zipf(1.2, 60) % len(words), *(random.choice(topics[label], 8) for label in own)]
        text = " ".join(words[random.permutation(np.concatenate(drawn))])
        yield {"text": text, "labels": [f"label {label}" for label in own]}


def train_stored(file: str, learner: str) -> None:
    from doctriage_models.training import train

    with closing(sqlite3.connect(file)) as database:
        examples = StoredExamples(database)
        # Compiling and loading the loops is no part of what grows.
        train([corpora.example(row) for row in generated(40, 4)], TrainingOptions("multi", learner=learner))
        trained, seconds = timed(lambda: train(examples, TrainingOptions("multi", learner=learner)))
        record = trained.held_out.record(allow_empty=True)
        f1 = 2 * record.tp.sum() / (2 * record.tp + record.fp + record.fn).sum()
        print(
            json.dumps(
                [
                    len(examples),
                    len(trained.model.labels),
                    seconds,
                    len(trained.model.to_bytes()) / 1e6,
                    percent(f1),
                ]
            )
        )


def group_memory(group: int) -> float:
    """Megabytes held by a process group, with shared pages counted once."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if os.getpgid(int(process.name)) == group:
                total += int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return total * 1024 / 1e6


def measure(rows: Iterable[dict[str, Any]], learner: str) -> list[Any]:
    """Train in a fresh process, and watch it and its workers."""
    with TemporaryDirectory() as folder:
        file = str(Path(folder, "documents.db"))
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("CREATE TABLE documents (content)")
            database.executemany("INSERT INTO documents VALUES (?)", ((json.dumps(row),) for row in rows))
        command = [sys.executable, "-m", "benchmarks.scale", "--train", file, learner]
        with subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0) as child:
            peak = 0.0
            while child.poll() is None:
                peak = max(peak, group_memory(child.pid))
                time.sleep(0.2)
            return [*json.loads(child.communicate()[0]), peak]


def arxiv(limit: int, step: int) -> Iterator[dict[str, Any]]:
    return islice(corpora.rows("arxiv/all"), 0, limit, step)


def with_labels_of(few: Iterable[dict[str, Any]], rows: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    known = {label for row in few for label in row["labels"]}
    return (row | {"labels": [label for label in row["labels"] if label in known]} for row in rows)


def ratio(large: list[Any], small: list[Any]) -> list[Any]:
    return ["Ratio", None, large[2] / small[2], None, None, large[5] / small[5]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--limit", type=int, default=63_000, help="the larger number of documents")
    parser.add_argument("--train", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.train:
        train_stored(*arguments.train)
        return
    header = ("Documents", "Labels", "Training, s", "Model file, MB", "Held-out micro F1", "Peak memory, MB")
    for part in arguments.parts:
        note(part)
        if part == "labels":
            documents = min(20_000, arguments.limit)
            table("Many labels, generated", header, [measure(generated(documents, documents // 10), "svm")])
            continue
        learner = "streaming" if part == "streaming" else "svm"
        small, large = (measure(arxiv(arguments.limit, step), learner) for step in (10, 1))
        rows = [small, large, ratio(large, small)]
        if part == "streaming":
            # Memory grows with the labels, and more documents bring more of them.
            same = measure(with_labels_of(arxiv(arguments.limit, 10), arxiv(arguments.limit, 1)), learner)
            rows += [same, ratio(same, small)]
        table(f"arxiv, {learner}", header, rows)


if __name__ == "__main__":
    main()
