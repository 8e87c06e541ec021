"""Text as the tokeniser wants it: folded code points, and the way back to the original offsets."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import re2
import regex
import Stemmer

from doctriage_models import tokens
from doctriage_models.arrays import Integers
from doctriage_models.examples import Document
from doctriage_models.options import TrainingOptions

# Folding can make a text 18 times as long.
MAX_FOLDED = 4_000_000

# Stems and pattern tokens are padded to the length of what they replace, so that offsets hold.
_PADDING = "\u00ad"
_FIRST_PATTERN_TOKEN = 0xFDD0
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\u00ad]{0,99}")
_PIECE = 256

# Later rows win.
_KINDS = (
    (tokens.LETTER, r"\p{L}"),
    (tokens.DIGIT, r"\p{N}"),
    (tokens.SOLO, r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"),
    (tokens.SOLO, r"\p{Emoji_Presentation}\p{Sc}\ufdd0-\ufdef"),
    (tokens.MARK, r"\p{M}"),
    (
        tokens.SILENT,
        r"\u00ad\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u0652\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff",
    ),
    (tokens.STOP, r"\p{Sentence_Terminal}"),
    (tokens.BLANK, r"\t\p{Zs}"),
    (tokens.NEWLINE, r"\n\u2028\u2029"),
)


@cache
def character_kinds() -> Integers:
    """The kind of each code point in the four planes that hold letters."""
    kinds = np.full(0x40000, tokens.OTHER, np.uint8)
    everything = np.arange(len(kinds), dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    for kind, members in _KINDS:
        for run in regex.finditer(f"[{members}]+", everything):
            kinds[run.start() : run.end()] = kind
    return kinds


def fields(document: Document, options: TrainingOptions) -> list[str]:
    """The title, the text and each chosen metadata field, with patterns and stems in place."""
    texts = [document.title, document.text]
    texts += [" ".join(_values(document.metadata.get(name))) for name in options.metadata_fields]
    for number, pattern in enumerate(options.patterns):
        token = partial(_padded, chr(_FIRST_PATTERN_TOKEN + number))
        texts = [re2.sub(pattern, token, text.encode(errors="replace").decode()) for text in texts]
    if options.stemming:
        # A stemmer holds state, so threads cannot share one.
        stem = partial(_stem, Stemmer.Stemmer(options.language))
        texts = [_WORD.sub(stem, text) for text in texts]
    return texts


def code_points(texts: Sequence[str]) -> tuple[Integers, Integers]:
    """The folded texts end to end, and the bounds between them."""
    folded = [_fold(text)[:MAX_FOLDED] for text in texts]
    codes = np.frombuffer("".join(folded).encode("utf-32-le", "surrogatepass"), np.uint32)
    return codes, np.array([0, *map(len, folded)], np.int64).cumsum()


def origins(text: str) -> Integers:
    """For each folded code point, the offset of the character that it came from."""
    lengths = {character: len(_fold(character)) for character in set(text)}
    return np.repeat(np.arange(len(text)), np.fromiter(map(lengths.get, text), np.int64, len(text)))


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    # In pieces, since normalising a run of combining marks takes the square of its length.
    pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
    return "".join(unicodedata.normalize("NFKD", piece) for piece in pieces).casefold()


def _padded(replacement: str, match: Any) -> str:
    length = match.end() - match.start()
    return replacement[:length].ljust(length, _PADDING)


def _stem(stemmer: Any, match: Any) -> str:
    word = unicodedata.normalize("NFKC", match[0].replace(_PADDING, "")).lower()
    return _padded(stemmer.stemWord(word), match)


def _values(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _values(item)
    elif value is not None:
        yield str(value)
