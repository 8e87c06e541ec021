"""`target_measure precision` at a target of 90%, played as a stream with audits and no retraining."""

import argparse
from dataclasses import replace
from random import Random

from benchmarks import corpora, drift, report
from doctriage.domain.documents import Document
from doctriage.readers import Row
from doctriage.simulation.replays import Plan, replay
from doctriage_models import Example, no_progress

SETTINGS = drift.NO_RETRAINING | {"target_accuracy": "0.9", "target_measure": "precision"}
ARXIV = 20_000


def parts(stream: str, seed: int) -> tuple[list[Example], list[Example]]:
    if stream == "arxiv":
        papers = sorted(corpora.examples("arxiv/all", ARXIV), key=lambda paper: paper.date or 0)
        return papers[: ARXIV // 2], papers[ARXIV // 2 :]
    known, later = corpora.examples("germeval/train"), corpora.examples("germeval/test")
    if stream == "germeval-dates":
        return known, later
    # With their dates, replay would mix the two sets and train on the oldest books.
    return known, [replace(book, date=None) for book in Random(seed).sample(later, len(later))]


def play(stream: str, seed: int) -> list[object]:
    known, later = parts(stream, seed)
    rows = [
        Row(Document.create(e.text, title=e.title, date=e.date), tuple(e.labels), None, "")
        for e in known + later
    ]
    settings = SETTINGS | {"allow_empty": "off" if all(row.labels for row in rows) else "on"}
    plan = Plan(train_share=len(known) / len(rows), periods=4, seed=seed, settings=settings)
    played = replay(rows, plan, no_progress).first
    found = played.steered
    shares = found.right, found.recall, found.accepted, played.answers / len(later), played.frozen.right
    return [stream, seed, *map(report.percent, shares)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", nargs="*", default=["germeval", "germeval-dates", "arxiv"])
    parser.add_argument("--seeds", type=int, default=2)
    asked = parser.parse_args()
    header = ["Stream", "Seed", "Precision", "Recall", "Accepted", "Answers", "Precision at the first t"]
    report.table(
        "In percent", header, [play(name, seed) for name in asked.streams for seed in range(asked.seeds)]
    )


if __name__ == "__main__":
    main()
