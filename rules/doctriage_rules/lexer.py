"""Cuts an expression into tokens, and names the habits that people bring from other query languages."""

from dataclasses import dataclass

import regex

from doctriage_rules.problems import Mistake

KEYWORDS = ("and", "or", "not", "outside", "near", "before")

_QUOTED = r"""(?:"[^"“”]*["“”]|[“”„][^"“”]*["“”]|«[^»]*»)"""
_WORD = r"""[\p{L}\p{N}*?_][^\s()\[\]{}"“”„«»,;:=<>!|~/\\^≤≥≠→（）]*"""
_TOKEN = regex.compile(
    rf"""
      (?P<quoted>{_QUOTED})
    | (?P<regex>/(?:[^/\\]|\\.)*+/\p{{L}}*)
    | (?P<distance>(?i:near|before)\s*/\s*[0-9]+(?![\w.]))
    | (?P<meta>(?i:meta(?:data)?)\.(?:{_QUOTED}|[\w.@-]+))
    | (?P<name>\$[\w-]+)
    | (?P<arrow>-+>|→|=>)
    | (?P<comparison>[<>!=]=|<>|[<>=≤≥≠])
    | (?P<word>{_WORD})
    | (?P<signed>[-+.][0-9][0-9.]*)
    | (?P<mark>[(),:~（）])
    | (?P<stray>&&|\|\||\S)
    """,
    regex.VERBOSE | regex.DOTALL,
)
_SPELLINGS = {"==": "=", "<>": "!=", "≤": "<=", "≥": ">=", "≠": "!=", "（": "(", "）": ")"}
_STRAY_FIXES = {
    ("&", "&&"): "Write and.",
    ("|", "||", ";"): "Write or.",
    ("!", "-"): "To leave something out, write: and not …",
    ("'", "‘", "’", "`"): 'A phrase goes in double quotes: "crude oil"',
    ("[", "]", "{", "}"): "Group with round brackets: ( )",
}


@dataclass(frozen=True, slots=True)
class Token:
    """`kind` is a group of the pattern above, a keyword, a punctuation mark or "end"."""

    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def meaning(self) -> str:
        """The text without its quotes, or a sign in its usual spelling."""
        return self.text[1:-1] if self.kind == "quoted" else _SPELLINGS.get(self.text, self.text)


def tokenize(source: str) -> list[Token]:
    tokens = []
    for found in _TOKEN.finditer(source):
        kind, text = str(found.lastgroup), found[0]
        if kind == "stray":
            raise _stray(text, found.start(), source)
        if kind == "mark":
            kind = _SPELLINGS.get(text, text)
        elif kind == "word" and text.lower() in KEYWORDS:
            kind = text.lower()
        tokens.append(Token(kind, text, found.start()))
    return [*tokens, Token("end", "", len(source.rstrip()))]


def _stray(text: str, start: int, source: str) -> Mistake:
    if text in '"“”„«':
        return Mistake("unclosed_quote", "This quote is never closed.", start, 'End the phrase with ".')
    if text == "/":
        if source[:start].rstrip().lower().endswith(("near", "before")):
            return missing_distance(start)
        fix = 'End it with /. If the slash is part of a term, put the term in quotes: "km/h"'
        return Mistake(
            "unclosed_regex", "This slash starts a regular expression that never ends.", start, fix
        )
    fixes = (fix for strays, fix in _STRAY_FIXES.items() if text in strays)
    fix = next(fixes, 'Remove it, or put the term in double quotes, as in "#urgent".')
    shown = text if text.isprintable() else f"The invisible character U+{ord(text):04X}"
    return Mistake("unexpected", f"{shown} has no meaning here.", start, fix)


def missing_distance(offset: int) -> Mistake:
    fix = 'Say how many words may stand between, as in near/5. For the word itself, use quotes: "before"'
    return Mistake("missing_distance", "near and before need a distance.", offset, fix)
