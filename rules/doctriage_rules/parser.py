"""Parses one expression, by recursive descent so that each mistake gets a message of its own.

either   = both ("or" both)*
both     = negated ("and" negated)*
negated  = "not" negated | placed
placed   = operand (("near/N" | "before/N" | "outside") operand)*
operand  = term | regex | $name | "(" either ")" | field ":" operand | function | meta comparison value
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from doctriage_rules import expressions as ast
from doctriage_rules.documents import DEFAULT_FIELDS, as_number
from doctriage_rules.expressions import Expression, Fields
from doctriage_rules.lexer import KEYWORDS, Token, missing_distance, tokenize
from doctriage_rules.limits import MAX_DEPTH, MAX_DISTANCE, MAX_PROBLEMS
from doctriage_rules.problems import Mistake, brief, did_you_mean
from doctriage_rules.terms import read_regex, read_term
from doctriage_rules.words import has_wildcard

# Given a $name, the fields in force and the depth so far, gives what the name stands for.
Resolver = Callable[[Token, Fields, int], Expression]

# Stands in for a part with a mistake, so that parsing can go on and find the next.
BROKEN = ast.Term((), ("",))

_FUNCTIONS = ("sentence", "paragraph", "count", "tfidf", "atleast")
_OPERAND_STARTS = ("word", "quoted", "regex", "name", "meta", "not", "(", "~")


def too_deep(offset: int) -> Mistake:
    message = f"This is nested more than {MAX_DEPTH} levels deep, counting named expressions."
    return Mistake("too_deep", message, offset, "Remove some brackets, or split the rule in two.")


def parse(source: str, resolve: Resolver, fields: Fields, depth: int) -> tuple[Expression, list[Mistake]]:
    """The expression, which means nothing if there are mistakes, and the mistakes."""
    mistakes: list[Mistake] = []
    try:
        return _Parser(source, resolve, fields, depth, mistakes).whole(), mistakes
    except Mistake as mistake:
        return BROKEN, [*mistakes, mistake]


class _Parser:
    def __init__(
        self, source: str, resolve: Resolver, fields: Fields, depth: int, mistakes: list[Mistake]
    ) -> None:
        self.source = source
        self.tokens = tokenize(source)
        self.position = 0
        self.resolve = resolve
        self.fields = fields
        self.depth = depth
        self.mistakes = mistakes

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def take(self) -> Token:
        token = self.next
        self.position += token.kind != "end"
        return token

    def accept(self, kind: str) -> bool:
        return self.next.kind == kind and bool(self.take())

    def note(self, mistake: Mistake) -> Expression:
        if len(self.mistakes) >= MAX_PROBLEMS:
            raise mistake
        self.mistakes.append(mistake)
        return BROKEN

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise too_deep(self.next.start)
        yield
        self.depth -= 1

    def whole(self) -> Expression:
        expression = self.either()
        if self.next.kind != "end":
            raise _unexpected(self.next)
        return expression

    def either(self) -> Expression:
        parts = [self.both()]
        while self.accept("or"):
            parts.append(self.both())
        return parts[0] if len(parts) == 1 else ast.Or(tuple(parts))

    def both(self) -> Expression:
        parts = [self.negated()]
        while self.accept("and") or self.forgot_operator():
            parts.append(self.negated())
        return parts[0] if len(parts) == 1 else ast.And(tuple(parts))

    def forgot_operator(self) -> bool:
        """Reports terms that stand side by side, once for a whole run of words."""
        if self.next.kind not in _OPERAND_STARTS:
            return False
        first = self.position - 1
        while self.next.kind == self.tokens[self.position + 1].kind == "word":
            self.take()
        self.note(_side_by_side(self.tokens[first : self.position + 1]))
        return True

    def negated(self) -> Expression:
        if not self.accept("not"):
            return self.placed()
        with self.nested():
            return ast.Not(self.negated())

    def placed(self) -> Expression:
        start = self.next
        left = self.operand()
        if self.next.kind in ("distance", "outside"):
            self.require_place(left, start, self.next.text)
        while self.next.kind in ("distance", "outside", "near", "before"):
            link = self.take()
            start = self.next
            if link.kind in ("near", "before"):
                raise missing_distance(link.start)
            if start.kind == "not":
                fix = f"Write: a and not (a {link.text} b)"
                raise Mistake("no_place", f"not cannot follow {link.text}.", start.start, fix)
            right = self.require_place(self.operand(), start, link.text)
            left = ast.Outside(left, right) if link.kind == "outside" else self.distance(left, link, right)
        return left

    def distance(self, left: Expression, link: Token, right: Expression) -> Expression:
        distance = float(link.text.partition("/")[2])
        if distance > MAX_DISTANCE:
            message = f"A distance may be at most {MAX_DISTANCE} words."
            return self.note(Mistake("too_far", message, link.start, "Use and, or paragraph(a and b)."))
        return ast.Near(left, right, int(distance), ordered=link.text[0] in "bB")

    def require_place(self, expression: Expression, start: Token, user: str) -> Expression:
        # Looking at each part once keeps this quick when names repeat one another.
        pending, seen = [expression], set()
        while pending:
            part = pending.pop()
            if isinstance(part, ast.Or) and id(part) not in seen:
                seen.add(id(part))
                pending.extend(part.parts)
            elif not isinstance(part, ast.Leaf | ast.Or | ast.Near | ast.Outside):
                message = f"{user} needs something with a place in the text: terms, or groups, or distances."
                fix = f"Move and, not and comparisons out of it, and use {user} on each term."
                return self.note(Mistake("no_place", message, start.start, fix))
        return expression

    def operand(self) -> Expression:
        previous = self.tokens[self.position - 1] if self.position else None
        token = self.take()
        match token.kind:
            case "(":
                return self.bracket(token)
            case "meta":
                return self.metadata(token)
            case "word" if self.next.kind == ":":
                return self.field(self.field_name(token), token)
            case "word" if self.next.kind == "(" and token.text.lower() in _FUNCTIONS:
                return self.function(token)
            case "word" | "quoted" | "regex" | "name":
                return self.leaf(token, "plain")
            case "~" | "comparison" if token.text in ("~", "="):
                if self.next.kind not in ("word", "quoted"):
                    message = f"{token.text} goes straight before a word or a phrase."
                    fix = f'Write it before each one, as in {token.text}"first" or {token.text}"second".'
                    raise Mistake("missing_term", message, token.start, fix)
                return self.leaf(self.take(), "stem" if token.text == "~" else "exact")
        raise _missing_term(previous, token)

    def leaf(self, token: Token, mode: Literal["plain", "stem", "exact"]) -> Expression:
        try:
            if token.kind == "name":
                return self.resolve(token, self.fields, self.depth + 1)
            if token.kind == "regex":
                return read_regex(token, self.fields)
            return read_term(token, mode, self.fields)
        except Mistake as mistake:
            return self.note(mistake)

    def bracket(self, opening: Token) -> Expression:
        with self.nested():
            expression = self.either()
        self.close(opening)
        return expression

    def close(self, opening: Token) -> None:
        if self.next.kind == "end":
            fix = "Add ) where the group ends."
            raise Mistake("unclosed_bracket", "This bracket is never closed.", opening.start, fix)
        if not self.accept(")"):
            raise _unexpected(self.next)

    def field_name(self, token: Token) -> str:
        name = token.text.lower()
        if name not in DEFAULT_FIELDS:
            known = {"body": "text", "content": "text", "headline": "title", "subject": "title"}
            other = f"For metadata write meta.{brief(token.text)}:, and put a term with a colon in quotes."
            fix = did_you_mean(known.get(name, name), DEFAULT_FIELDS, other)
            self.note(Mistake("unknown_field", f"There is no field {brief(token.text)}.", token.start, fix))
        return name

    def field(self, name: str, token: Token) -> Expression:
        self.take()
        outer = self.fields
        if outer not in (DEFAULT_FIELDS, (name,)):
            message = f"{name}: cannot stand inside {outer[0]}:."
            self.note(Mistake("nested_field", message, token.start, "Keep only one of the two fields."))
        self.fields = (name,)
        with self.nested():
            expression = self.operand()
        self.fields = outer
        return expression

    def metadata(self, token: Token) -> Expression:
        name = "meta." + token.text.partition(".")[2].strip('"“”„«»')
        if self.next.kind == ":":
            return self.field(name, token)
        fix = f'Compare it, as in {token.text} = "wire", or search it, as in {token.text}:smith.'
        comparison, value = self.take(), self.take()
        if comparison.kind != "comparison" or value.kind not in ("word", "quoted", "signed"):
            raise Mistake("missing_comparison", f"{token.text} needs a value to look for.", token.start, fix)
        if value.kind == "word" and has_wildcard(value.text):
            fix = f"Write {token.text}:{value.text}"
            self.note(Mistake("bad_value", "A comparison takes no wildcards.", value.start, fix))
        return ast.Compare(name, comparison.meaning, value.meaning)

    def function(self, token: Token) -> Expression:
        name, opening = token.text.lower(), self.take()
        if name == "atleast":
            return self.at_least(opening)
        start = self.next
        part = self.bracket(opening)
        if name == "count":
            return ast.Count(self.require_place(part, start, "count"), *self.comparison(token, ">= 3"))
        if name == "tfidf":
            comparison = self.comparison(token, "> 0.2")
            match part:
                case ast.Term(words=[word], mode="plain", symbols=()) if not has_wildcard(word):
                    return ast.Weight(part, *comparison)
            fix = "For phrases, stems and wildcards, use count."
            return self.note(Mistake("bad_value", "tfidf takes one plain word.", start.start, fix))
        return ast.Within(part, "sentence" if name == "sentence" else "paragraph")

    def at_least(self, opening: Token) -> Expression:
        number = self.take()
        if not (number.text.isdecimal() and len(number.text) < 7 and self.next.kind == ","):
            message = "atleast starts with a whole number and a comma."
            raise Mistake(
                "bad_value", message, number.start, "Write it like this: atleast(2, oil, gas, coal)"
            )
        parts = []
        with self.nested():
            while self.accept(","):
                parts.append(self.either())
        self.close(opening)
        return ast.AtLeast(tuple(parts), int(number.text))

    def comparison(self, function: Token, example: str) -> tuple[str, float]:
        call = brief(self.source[function.start : self.next.start])
        comparison, value = self.take(), self.take()
        number = as_number(value.meaning)
        if comparison.kind != "comparison" or number is None or self.decimal_comma(value):
            message = f"{function.text}(…) must be compared with a number."
            raise Mistake("missing_comparison", message, comparison.start, f"For example: {call} {example}")
        return comparison.meaning, float(number)

    def decimal_comma(self, number: Token) -> bool:
        return self.next.kind == "," and self.source[number.end + 1 : number.end + 2].isdigit()


def _side_by_side(run: list[Token]) -> Mistake:
    left, right = run[:2]
    texts = [token.text for token in run]
    if right.kind == "not":
        fix = "Write: and not"
    elif left.kind == "word" and right.kind == "(" and left.end == right.start:
        fix = did_you_mean(left.text, _FUNCTIONS, "Put “and” or “or” before the bracket.")
    elif all(token.kind in ("word", "quoted") for token in run):
        phrase = " ".join(token.meaning for token in run)
        fix = f'For the phrase, write "{brief(phrase)}". For all of them, write {brief(" and ".join(texts))}.'
        if len(run) == 3 and (keyword := did_you_mean(right.text, KEYWORDS, "")):
            fix += f" Or is {right.text} misspelt? {keyword}"
    else:
        fix = "Put “and” or “or” between them."
    message = f"Nothing joins {brief(left.text)} and {brief(right.text)}."
    return Mistake("missing_operator", message, right.start, fix)


def _missing_term(previous: Token | None, token: Token) -> Mistake:
    if token.kind in KEYWORDS:
        fix = f'Add a term before it, or remove it. For the word itself, write "{token.text}".'
        return Mistake("missing_term", f"A term is missing before “{token.text}”.", token.start, fix)
    if token.kind not in ("end", ")", ",", "distance"):
        return _unexpected(token)
    if previous is None:
        return Mistake(
            "missing_term", "A term is missing here.", token.start, "Start with a word or a phrase."
        )
    fix = f"Add a term, or remove “{previous.text}”."
    return Mistake("missing_term", f"A term is missing after “{previous.text}”.", token.start, fix)


def _unexpected(token: Token) -> Mistake:
    fix = {
        ")": "Remove it, or add ( where the group starts.",
        ",": "Write or between alternatives.",
        ":": "A field goes before its term, as in title:opec. Put a term with a colon in quotes.",
        "arrow": "A short rule has one arrow, as in: wheat -> grain. After when:, use assign: instead.",
        "comparison": "Only count(…), tfidf(…) and meta.NAME are compared. Search a field with title:word.",
    }.get(token.kind, "Put the term in double quotes.")
    return Mistake("unexpected", f"{brief(token.text)} was not expected here.", token.start, fix)
