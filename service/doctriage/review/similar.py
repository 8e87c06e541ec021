"""Labelled documents that resemble the one under review, from among the latest."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from doctriage import store
from doctriage.documents import Document
from doctriage.project import Project
from doctriage.word_sets import words_of

_POOL, _SHOWN, _LEAST_COSINE = 1000, 3, 0.12
_REBUILT_EVERY = 120


@dataclass(frozen=True)
class Similar:
    document: Document
    labels: tuple[str, ...]


class _Index:
    def __init__(self, project: Project) -> None:
        with project.read() as tx:
            found = store.documents.contents(tx, store.answers.latest_documents(tx, _POOL))
        words = {pk: words_of(document) for pk, document in found.items()}
        self._having = defaultdict[str, list[int]](list)
        for pk, each in words.items():
            for word in each:
                self._having[word].append(pk)
        self._weights = {w: math.log((len(words) + 1) / len(pks)) ** 2 for w, pks in self._having.items()}
        self._lengths = {pk: self._length(each) for pk, each in words.items()}

    def nearest(self, document: Document) -> list[int]:
        words, overlaps = words_of(document) & self._weights.keys(), defaultdict[int, float](float)
        for word in words:
            for pk in self._having[word]:
                overlaps[pk] += self._weights[word]
        length = self._length(words)
        cosines = Counter({pk: overlap / (length * self._lengths[pk]) for pk, overlap in overlaps.items()})
        return [pk for pk, cosine in cosines.most_common(3 * _SHOWN) if cosine >= _LEAST_COSINE]

    def _length(self, words: set[str]) -> float:
        return math.sqrt(sum(self._weights[word] for word in words))


def similar(project: Project, document: Document) -> list[Similar]:
    """Never the same content, nor anything in the queue, since either could give away a blind answer."""
    index = project.remember("similar", project.now().timestamp() // _REBUILT_EVERY, lambda: _Index(project))
    nearest = index.nearest(document)
    with project.read() as tx:
        found, waiting = store.documents.by_pk(tx, nearest), store.queue.of_documents(tx, nearest)
    return [
        Similar(stored.document, project.scheme.current(stored.labels or ()))
        for stored in (found[pk] for pk in nearest if pk not in waiting)
        if stored.status == "reviewed" and stored.document.fingerprint != document.fingerprint
    ][:_SHOWN]
