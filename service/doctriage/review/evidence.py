"""Why a document is in doubt: the open questions, and the words that bear on each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from doctriage.decisions import Decision
from doctriage.documents import Document
from doctriage.project import Project
from doctriage.quoting import Piece, pieces
from doctriage_rules import Span

CHARACTERS_SHOWN = 50_000
_QUESTIONS, _WORDS = 3, 5


@dataclass(frozen=True)
class Question:
    label: str
    probability: float | None
    words_for: Sequence[str]
    words_against: Sequence[str]


@dataclass(frozen=True)
class Evidence:
    """In the title and the text, what rules matched and what speaks for a doubtful label is marked."""

    title: Sequence[Piece]
    text: Sequence[Piece]
    is_cut: bool
    questions: Sequence[Question]


def evidence(project: Project, document: Document, decision: Decision | None) -> Evidence:
    """Without a decision, as for a blind item, nothing is marked."""
    shown = replace(document, text=document.text[:CHARACTERS_SHOWN])
    questions, spans = [], []
    if decision:
        doubtful = (decision.undecided or decision.best_guess)[:_QUESTIONS]
        explained = project.pipeline.explain(shown, replace(decision, best_guess=(), undecided=doubtful))
        spans += [span for rule in explained["rules"] for span in rule["spans"]]
        words = {entry["label"]: [w for w in entry["words"] if w["spans"]] for entry in explained["labels"]}
        chances = {score.label: score.probability for score in decision.scores}
        for label in doubtful:
            pro = [word for word in words.get(label, []) if word["weight"] > 0][:_WORDS]
            contra = [word for word in words.get(label, []) if word["weight"] < 0][:_WORDS]
            spans += [span for word in pro for span in word["spans"]]
            if label in decision.undecided:
                questions.append(
                    Question(label, chances.get(label), *([w["text"] for w in ws] for ws in (pro, contra)))
                )
    marked = [Span(**span) for span in spans]
    title, text = pieces(shown.title, "title", marked), pieces(shown.text, "text", marked)
    return Evidence(title, text, len(document.text) > CHARACTERS_SHOWN, questions)
