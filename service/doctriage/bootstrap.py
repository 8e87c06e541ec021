"""Cold start: weak examples, from rules and from a first model's guesses, for documents with no labels."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from doctriage import store
from doctriage.chunking import chunks
from doctriage.documents import Document
from doctriage.project import Project
from doctriage.training_set import TrainingSet
from doctriage.vectors import StoredVectors
from doctriage_models import Example, ModelError, Progress

MAX_DOCUMENTS = 10_000
MAX_CHARACTERS = 50_000_000
RULE_WEIGHT = 0.1
GUESS_WEIGHT = 0.1
# Of the documents that get each guess, the surest share.
GUESS_SHARE = 0.5


def inputs(project: Project) -> object:
    """What the weak examples depend on, besides the labelled documents and the training options.

    The live model is no part of it, so one training never gives cause for another.
    """
    settings = project.settings
    by_rules, by_guesses = settings["bootstrap.rules"], settings["bootstrap.self_training"]
    if not (by_rules or by_guesses):
        return None
    with project.read() as tx:
        pool = list(store.unlabelled.newest(tx, MAX_DOCUMENTS))
    names = [(label.name, label.parent) for label in project.scheme.labels.values()]
    content = hashlib.sha256(repr((pool, names)).encode()).hexdigest()
    return by_rules and project.rules_version, by_guesses, settings["allow_empty"], content


def weak_examples(project: Project, progress: Progress) -> list[Example]:
    """Empty unless a bootstrap setting is on."""
    by_rules, by_guesses = project.settings["bootstrap.rules"], project.settings["bootstrap.self_training"]
    if not (by_rules or by_guesses):
        return []
    pool = list(_pool(project))
    ruled = _from_rules(project, pool, progress) if by_rules else {}
    rest = [document for document in pool if document.id not in ruled]
    guessed = _from_guesses(project, rest, list(ruled.values()), progress) if by_guesses and rest else []
    return [*ruled.values(), *guessed]


def _pool(project: Project) -> Iterator[Document]:
    """The newest documents that no person has labelled, each content once."""
    with project.read() as tx:
        pks = sorted(store.unlabelled.newest(tx, MAX_DOCUMENTS).values(), reverse=True)
    room = MAX_CHARACTERS
    for chunk in chunks(pks, 50):
        with project.read() as tx:
            found = store.documents.contents(tx, chunk)
        for _, document in sorted(found.items(), reverse=True):
            if (room := room - len(document.text)) < 0:
                return
            yield document


def _from_rules(project: Project, pool: Sequence[Document], progress: Progress) -> dict[str, Example]:
    """What the rules alone would accept, by document id."""
    rules_alone, today, examples = replace(project.pipeline, model=None), project.now().date(), {}
    for done, document in enumerate(pool, 1):
        [decision] = rules_alone.decide([document], today)
        if decision.status == "accepted":
            examples[document.id] = _weak(project, document, decision.labels, RULE_WEIGHT)
        progress("matching rules", done, len(pool))
    return examples


def _from_guesses(
    project: Project, pool: Sequence[Document], ruled: Sequence[Example], progress: Progress
) -> list[Example]:
    from doctriage_models.training import train

    options = project.settings.training_options()
    try:
        teacher = train([*TrainingSet(project), *ruled], options, progress, StoredVectors(project)).model
    except ModelError:
        return []
    scores = teacher.score(pool)
    guesses, sureness = scores.best_guess(), scores.scores.max(axis=1)
    top, examples = scores.scores.argmax(axis=1), []
    for label in range(len(scores.labels)):
        rows = np.flatnonzero((top == label) & (scores.known > 0))
        for row in rows[np.argsort(-sureness[rows])][: int(len(rows) * GUESS_SHARE)]:
            names = [scores.labels[column] for column in np.flatnonzero(guesses[row])]
            examples.append(_weak(project, pool[row], names, GUESS_WEIGHT))
    return examples


def _weak(project: Project, document: Document, labels: Sequence[str], weight: float) -> Example:
    names = project.scheme.leaves(labels) if project.settings.single else labels
    return Example(
        document.title, document.text, frozenset(names), document.metadata, document.date, weight, weak=True
    )
