"""Where a project stands on its way from a first file to a first decision, and trying one out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from doctriage import classifying, store
from doctriage.decisions import Decision
from doctriage.documents import Document
from doctriage.learning.retraining import FEWEST_LABELS
from doctriage.project import Project
from doctriage.quoting import Piece, pieces
from doctriage.roles import Actor
from doctriage.store.jobs import Job
from doctriage_rules import Span

_CHARACTERS_SHOWN = 20_000
_WORDS_MARKED = 6


@dataclass(frozen=True)
class Steps:
    """`unlearnt` labels have come since the newest model version was trained."""

    labelled: int
    unlearnt: int
    unlabelled: int
    training: Job | None

    @property
    def can_train(self) -> bool:
        return self.labelled >= FEWEST_LABELS


@dataclass(frozen=True)
class Trial:
    """A decision with its evidence marked. `words` are those that spoke most for each label."""

    decision: Decision
    title: Sequence[Piece]
    text: Sequence[Piece]
    characters_not_shown: int
    words: dict[str, list[str]]


def steps(project: Project, actor: Actor) -> Steps:
    actor.require("edit")
    with project.read() as tx:
        newest = next(iter(store.models.versions(tx, limit=1)), None)
        return Steps(
            labelled=store.answers.count_after(tx),
            unlearnt=store.answers.count_after(tx, newest.last_answer if newest else 0),
            unlabelled=store.documents.count(tx, ["unlabelled"]),
            training=next(iter(store.jobs.latest(tx, ["train"])), None),
        )


def try_out(project: Project, actor: Actor, document: Document) -> Trial:
    """Nothing is stored. Reviewers may not, since it would show them the answer to an audit."""
    actor.require("edit")
    [decided] = classifying.decide(project, [document])
    explanation = project.pipeline.explain(document, decided.decision)
    speaking_for: dict[str, list[dict[str, Any]]] = {
        entry["label"]: [word for word in entry["words"] if word["weight"] > 0 and word["spans"]][
            :_WORDS_MARKED
        ]
        for entry in explanation["labels"]
    }
    evidence = [*explanation["rules"], *(word for words in speaking_for.values() for word in words)]
    spans = [Span(**span) for part in evidence for span in part["spans"]]
    return Trial(
        decision=decided.decision,
        title=pieces(document.title, "title", spans),
        text=pieces(document.text, "text", spans, end=_CHARACTERS_SHOWN),
        characters_not_shown=max(0, len(document.text) - _CHARACTERS_SHOWN),
        words={label: [word["text"] for word in words] for label, words in speaking_for.items()},
    )
