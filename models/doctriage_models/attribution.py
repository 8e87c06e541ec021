"""Hands each feature's share of a margin back to the words that gave rise to it."""

from functools import cache

import numpy as np

from doctriage_models import text, tokens
from doctriage_models.arrays import Floats, Integers, Sparse
from doctriage_models.examples import Document
from doctriage_models.explanations import Contribution, Explanation, Span
from doctriage_models.features import Vocabulary, active_zones
from doctriage_models.options import TrainingOptions

MAX_CONTRIBUTIONS = 1000
MAX_SPANS = 100
_ROUNDING = 1e-5


class Attribution:
    """One document's phrases: each distinct word, and each distinct pair of words."""

    def __init__(self, document: Document, options: TrainingOptions, vocabulary: Vocabulary, row: Sparse):
        self._fields = text.fields(document, options)
        self._shown = [document.title, document.text, *self._fields[2:]]
        self._names = options.metadata_fields
        self._origins = [text.origins(field) for field in self._fields]
        self._encoded = row.columns >= len(vocabulary.keys)

        codes, bounds = text.code_points(self._fields)
        kinds = text.character_kinds()
        self._words, hashes = tokens.split(codes, bounds, kinds)
        keys, last = tokens.occurrences(codes, bounds, kinds, self._words, hashes, active_zones(options))
        columns = vocabulary.columns(keys)
        keys, last, columns = keys[columns >= 0], last[columns >= 0], columns[columns >= 0]

        zones = keys & tokens.ZONE_BITS
        self._last, self._first = last, last - (zones == tokens.PAIRS)
        identities = np.where(np.isin(zones, (tokens.PAIRS, tokens.METADATA)), keys, hashes[last, 0])
        self._phrase = np.unique(identities, return_inverse=True)[1]
        self._by_phrase = np.argsort(self._phrase, kind="stable")
        self._phrase_starts = np.concatenate(([0], np.bincount(self._phrase).cumsum()))
        order = np.argsort(row.columns)
        self._feature = order[np.searchsorted(row.columns, columns, sorter=order)]
        self._repeats = np.bincount(self._feature)[self._feature]
        self._describe = cache(self._description)

    def explain(self, margin: float, bias: float, shares: Floats) -> Explanation:
        """`shares` lines up with the document's features. A feature's occurrences split it evenly."""
        weights = np.bincount(self._phrase, shares[self._feature] / self._repeats)
        found = []
        for phrase in np.argsort(-np.abs(weights), kind="stable")[:MAX_CONTRIBUTIONS].tolist():
            if weights[phrase]:
                wording, spans = self._describe(phrase)
                found.append(Contribution(wording, float(weights[phrase]), spans))
        if self._encoded.any():
            found.append(Contribution("(overall meaning)", float(shares[self._encoded].sum())))
        rest = margin - bias - sum(each.weight for each in found)
        if abs(rest) > _ROUNDING:
            found.append(Contribution("(everything else)", rest))
        return Explanation(margin, bias, tuple(sorted(found, key=lambda each: -abs(each.weight))))

    def _description(self, phrase: int) -> tuple[str, tuple[Span, ...]]:
        found = self._by_phrase[self._phrase_starts[phrase] : self._phrase_starts[phrase + 1]]
        ends = dict(zip(self._last[found].tolist(), self._first[found].tolist(), strict=True))
        places = [self._place(self._words[ends[last]], self._words[last]) for last in list(ends)[:MAX_SPANS]]
        field, start, end = places[0]
        wording = " ".join(self._shown[field][start:end].split())
        if field > tokens.TEXT_FIELD:
            return f"{self._names[field - 2]}: {wording}", ()
        return wording, tuple(Span("text" if field else "title", start, end) for field, start, end in places)

    def _place(self, first: Integers, last: Integers) -> tuple[int, int, int]:
        field = int(first[tokens.FIELD])
        origins = self._origins[field]
        return field, int(origins[first[tokens.START]]), int(origins[last[tokens.END] - 1]) + 1
