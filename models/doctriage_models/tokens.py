"""The compiled pass from code points to hashed features.

Stored models hold these hashes, so a change to what a text yields needs a new model format. The loops
are spelt out because Numba takes seconds to compile each NumPy function that would shorten them.
"""

from typing import NamedTuple

import numpy as np

from doctriage_models.arrays import Integers, Keys, Mask, compiled

# Kinds of character. A SOLO is a word by itself, a MARK belongs to the word before it, and a
# SILENT does too without changing it.
LETTER, DIGIT, SOLO, MARK, SILENT, STOP, BLANK, NEWLINE, OTHER = range(9)

WORDS, PREFIXES, PAIRS, TITLE, LEAD, FRAGMENTS, FIRST_SENTENCES, TITLE_SENTENCES, METADATA = range(9)
TITLE_FIELD, TEXT_FIELD = range(2)

# The columns of a table of words.
START, END, FIELD, SENTENCE, OPENS_PARAGRAPH = range(5)

PREFIX_LENGTH = 5
LEAD_LENGTH = 40
FRAGMENT_LENGTH = 4
MAX_FRAGMENTS = 32
MIN_TITLE_WORD = 4
ZONE_BITS = np.uint64(15)

_SEED = np.uint64(0xCBF29CE484222325)
_PRIME = np.uint64(0x9E3779B97F4A7C15)
_SPACE, _ZERO = 32, 48


class Bags(NamedTuple):
    """Each document's distinct features with their counts, and its number of words."""

    starts: Integers
    keys: Keys
    counts: Integers
    words: Integers


@compiled
def _mix(state: np.uint64, value: int | np.uint64) -> np.uint64:
    mixed = (state ^ np.uint64(value)) * _PRIME
    return mixed ^ (mixed >> np.uint64(29))


@compiled
def _key(state: np.uint64, zone: int) -> np.uint64:
    return (_mix(state, zone) & ~ZONE_BITS) | np.uint64(zone)


@compiled
def _kind(code: int, kinds: Integers) -> int:
    return kinds[code] if code < len(kinds) else OTHER


@compiled
def split(codes: Integers, bounds: Integers, kinds: Integers) -> tuple[Integers, Keys]:
    """One document's words: a table of where they are, and the hashes of each and of its prefix."""
    words = np.empty((bounds[-1] - bounds[0], 5), np.int32)
    hashes = np.empty((len(words), 2), np.uint64)
    count = sentence = 0
    for field in range(len(bounds) - 1):
        at, end = bounds[field], bounds[field + 1]
        sentence += 1
        opens, line_start, after_solo = True, False, -1
        while at < end:
            first = _kind(codes[at], kinds)
            if first > SOLO:
                # A blank or indented line starts a paragraph; a stop between digits ends nothing.
                if line_start and first in (BLANK, NEWLINE):
                    sentence, opens = sentence + 1, True
                elif first == STOP and not (at + 1 < end and _kind(codes[at + 1], kinds) == DIGIT):
                    sentence, opens = sentence + 1, False
                line_start = first == NEWLINE or (line_start and first == OTHER)
                at += 1
                continue
            start, length, previous, line_start = at, 0, OTHER, False
            word = prefix = _SEED
            while at < end:
                kind = _kind(codes[at], kinds)
                if kind > SILENT or (at > start and kind <= SOLO and SOLO in (first, kind)):
                    break
                if kind != SILENT:
                    if kind != DIGIT or previous != DIGIT:
                        word = _mix(word, _ZERO if kind == DIGIT and field <= TEXT_FIELD else codes[at])
                        length += 1
                    elif field > TEXT_FIELD:
                        # In metadata a number is an identifier, so its digits matter.
                        word = _mix(word, codes[at])
                    if length <= PREFIX_LENGTH:
                        prefix = word
                    previous = kind
                at += 1
            if first == SOLO and after_solo == start:
                # One character has no prefix. The likeliest word is the pair that it ends.
                prefix = _mix(hashes[count - 1, 0] * _PRIME, word)
            after_solo = at if first == SOLO else -1
            words[count, START], words[count, END] = start - bounds[field], at - bounds[field]
            words[count, FIELD], words[count, SENTENCE], words[count, OPENS_PARAGRAPH] = (
                field,
                sentence,
                opens,
            )
            hashes[count, 0], hashes[count, 1] = word, prefix
            count += 1
    return words[:count], hashes[:count]


@compiled
def _sentences_sharing_title_words(words: Integers, hashes: Keys) -> Mask:
    shares = np.zeros(words[-1, SENTENCE] + 1, np.bool_)
    for i in range(len(words)):
        if words[i, FIELD] == TEXT_FIELD and words[i, END] - words[i, START] >= MIN_TITLE_WORD:
            for j in range(min(i, LEAD_LENGTH)):
                if words[j, FIELD] == TITLE_FIELD and hashes[j, 0] == hashes[i, 0]:
                    shares[words[i, SENTENCE]] = True
    return shares


@compiled
def _spell(codes: Integers, kinds: Integers, letters: Integers) -> int:
    """Write a word into `letters` as it was hashed, between spaces, and return the length."""
    letters[0], length = _SPACE, 1
    for code in codes:
        kind = _kind(code, kinds)
        if kind != SILENT and length < len(letters) - 1 and (kind != DIGIT or letters[length - 1] != _ZERO):
            letters[length] = _ZERO if kind == DIGIT else code
            length += 1
    letters[length] = _SPACE
    return length + 1


@compiled
def occurrences(
    codes: Integers, bounds: Integers, kinds: Integers, words: Integers, hashes: Keys, zones: Mask
) -> tuple[Keys, Integers]:
    """Every occurrence of a feature in one document: its key, and the word at which it ends."""
    room = 8 * len(words) + 2 * LEAD_LENGTH * MAX_FRAGMENTS
    keys, places = np.empty(room, np.uint64), np.empty(room, np.int32)
    letters = np.empty(MAX_FRAGMENTS, np.int64)
    echoes = np.zeros(0, np.bool_)
    if zones[TITLE_SENTENCES] and len(words):
        echoes = _sentences_sharing_title_words(words, hashes)
    count = position = 0
    for i in range(len(words)):
        field, word, before = words[i, FIELD], hashes[i, 0], count
        position = position + 1 if i and words[i - 1, FIELD] == field else 0
        in_title, in_text, in_lead = field == TITLE_FIELD, field == TEXT_FIELD, position < LEAD_LENGTH
        for zone, present, state in (
            (WORDS, in_title or in_text, word),
            (WORDS, in_title, word),
            (PREFIXES, in_title or in_text, hashes[i, 1]),
            (PREFIXES, in_title, hashes[i, 1]),
            (PAIRS, (in_title or in_text) and position > 0, _mix(hashes[i - 1, 0] * _PRIME, word)),
            (TITLE, in_title, word),
            (LEAD, in_title or (in_text and in_lead), word),
            (FIRST_SENTENCES, in_text and words[i, OPENS_PARAGRAPH] == 1, word),
            (TITLE_SENTENCES, in_text and len(echoes) > 0 and echoes[words[i, SENTENCE]], word),
            (METADATA, field > TEXT_FIELD, _mix(word, field)),
        ):
            if present and zones[zone]:
                keys[count] = _key(state, zone)
                count += 1
        if zones[FRAGMENTS] and in_lead and field <= TEXT_FIELD:
            spelling = codes[bounds[field] + words[i, START] : bounds[field] + words[i, END]]
            for start in range(_spell(spelling, kinds, letters) - FRAGMENT_LENGTH + 1):
                state = _SEED
                for at in range(start, start + FRAGMENT_LENGTH):
                    state = _mix(state, letters[at])
                keys[count] = _key(state, FRAGMENTS)
                count += 1
        for at in range(before, count):
            places[at] = i
    return keys[:count], places[:count]


@compiled
def _tally(found: Keys, keys: Keys, counts: Integers) -> int:
    """Write the distinct keys in order of first occurrence, with their counts, and return how many."""
    size = 16
    while size < 2 * len(found):
        size *= 2
    slots = np.full(size, -1, np.int32)
    distinct = 0
    for key in found:
        slot = np.int64(key >> np.uint64(32)) & (size - 1)
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            slots[slot], keys[distinct], counts[distinct] = distinct, key, 0
            distinct += 1
        counts[slots[slot]] += 1
    return distinct


@compiled
def bag(codes: Integers, bounds: Integers, fields: int, kinds: Integers, zones: Mask) -> Bags:
    """The features of documents that lie end to end, each in `fields` parts."""
    documents = (len(bounds) - 1) // fields
    starts, lengths = np.zeros(documents + 1, np.int64), np.zeros(documents, np.int64)
    keys, counts = np.empty(len(codes), np.uint64), np.empty(len(codes), np.int32)
    for row in range(documents):
        own, used = bounds[row * fields : (row + 1) * fields + 1], starts[row]
        words, hashes = split(codes, own, kinds)
        found, _ = occurrences(codes, own, kinds, words, hashes, zones)
        if used + len(found) > len(keys):
            more_keys, more_counts = (
                np.empty(2 * used + len(found), np.uint64),
                np.empty(2 * used + len(found), np.int32),
            )
            for i in range(used):
                more_keys[i], more_counts[i] = keys[i], counts[i]
            keys, counts = more_keys, more_counts
        starts[row + 1] = used + _tally(found, keys[used:], counts[used:])
        for i in range(len(words)):
            lengths[row] += words[i, FIELD] <= TEXT_FIELD
    return Bags(starts, keys[: starts[-1]], counts[: starts[-1]], lengths)
