"""What a word is, and when two spellings are the same word.

Text is split first and normalised afterwards, word by word, so offsets always refer to the original.
"""

import re
import unicodedata

import regex

_UNSPACED = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ーｰ]"
    r"--[\p{P}\p{M}\p{Sc}\p{Nd}]]"
)
_INVISIBLE = r"\u00ad\u034f\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff"
_MARK = rf"\p{{M}}ﾞﾟ{_INVISIBLE}"


def _word_pattern(extra: str) -> regex.Pattern[str]:
    letter = rf"[[\p{{L}}\p{{N}}Ⓐ-ⓩ{extra}]--{_UNSPACED}]"
    return regex.compile(rf"{letter}[{letter}{_MARK}]*|{_UNSPACED}[{_MARK}]*", regex.V1)


WORD = _word_pattern("")
WILDCARD_WORD = _word_pattern("*?")
UNSPACED = regex.compile(_UNSPACED, regex.V1)

_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_ASCII_FOLD = bytes(
    ord(chr(code).lower()) if code < 128 and chr(code).isalnum() else 32 for code in range(256)
)
_INVISIBLES = re.compile(f"[{_INVISIBLE}]")
_LATIN_ACCENTS = regex.compile(r"(?<=[\p{Latin}0-9*?])\p{M}+")
# Unicode gives these no decomposition, yet people type them without the stroke or dot.
_STROKED = str.maketrans("øłđħŧı", "oldhti")
# Normalising a run of marks takes quadratic time, and nothing this long is a word.
_LONGEST_NORMALISED = 1_000


def split(text: str) -> list[str]:
    """The words of a text, not yet folded, though ASCII may come back in lower case."""
    if text.isascii():
        return text.encode().translate(_ASCII_FOLD).decode().split()
    return WORD.findall(text)


def offsets(text: str) -> list[tuple[int, int]]:
    """Where each word of `split(text)` starts and ends."""
    if text.isascii():
        return [word.span() for word in _ASCII_WORD.finditer(text)]
    return [word.span() for word in WORD.finditer(text)]


def compose(word: str) -> str:
    """One spelling for the ways to encode a word, with its case and accents kept."""
    if word.isascii() or len(word) > _LONGEST_NORMALISED:
        return word
    return unicodedata.normalize("NFKC", _INVISIBLES.sub("", word))


def fold(word: str) -> str:
    """A word without its case, compatibility forms or accents on Latin letters."""
    if word.isascii() or len(word) > _LONGEST_NORMALISED:
        return word.casefold()
    decomposed = unicodedata.normalize("NFD", compose(word).casefold())
    return unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", decomposed)).translate(_STROKED)


def has_wildcard(word: str) -> bool:
    return "*" in word or "?" in word
