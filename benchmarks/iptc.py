"""Converts the IPTC EXTRA project's news rules to the rule language, and compiles them.

EXTRA's operators are read from how these rules use them: `distance>0` as `outside`, a sentence distance of 1
as "in one sentence", and `subtitle` as a metadata value.
"""

import json
import re
from collections.abc import Iterator

import yaml

from benchmarks import corpora, report
from doctriage_rules import check, compile_rules

Tree = list["str | Tree"]

_TOKEN = re.compile(r'"[^"]*"|//[^\n]*?(?://|$)|[()]|[^\s()"]+', re.MULTILINE)
_FIELDS = {"title": "title:", "body": "text:", "subtitle": "meta.subtitle:", "text_content": ""}


class Inexpressible(Exception):
    pass


def read(tokens: Iterator[str]) -> Tree:
    tree: Tree = []
    for token in tokens:
        if token == ")":
            break
        if not token.startswith("//"):
            tree.append(read(tokens) if token == "(" else token)
    return tree


def group(operator: str, parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else "(" + f" {operator} ".join(parts) + ")"


def convert(tree: Tree) -> str:
    words = [part for part in tree if isinstance(part, str)]
    parts = [convert(part) for part in tree if not isinstance(part, str)]
    match words:
        case [] | ["or"]:
            return group("or", parts)
        case ["and"]:
            return group("and", parts)
        case ["not"]:
            return f"(not {group('or', parts)})"
        case [phrase] if not parts:
            return phrase
        case [operator]:
            return combine(operator, parts)
        case [field, relation, phrase] if field in _FIELDS:
            return _FIELDS[field] + terms(relation, phrase)
    raise Inexpressible(f"no reading for {' '.join(words)}")


def terms(relation: str, phrase: str) -> str:
    kind, _, modifier = relation.partition("/")
    if modifier == "regexp":
        return f"/{phrase[1:-1]}/i"
    sign = {"": "", "stemming": "~", "literal": "="}[modifier]
    if kind in ("adj", "="):
        return sign + phrase
    return group({"any": "or", "all": "and"}[kind], [f'{sign}"{word}"' for word in phrase[1:-1].split()])


def combine(operator: str, parts: list[str]) -> str:
    match re.split(r"([<>=]+)(?=\d+$)", operator):
        case ["or/count", sign, number]:
            return f"(count({' or '.join(parts)}) {sign} {number})"
        case ["or/countunique", ">" | ">=" as sign, number]:
            return f"atleast({int(number) + (sign == '>')}, {', '.join(parts)})"
        case ["prox/unit=sentence/distance", "=", "1"]:
            return f"sentence({' and '.join(parts)})"
        case ["prox/unit=word/distance", ">", "0"]:
            return group("outside", parts)
        case ["prox/unit=word/distance", "<" | "<=" as sign, number]:
            return group(f"near/{int(number) - (sign == '<')}", parts)
    raise Inexpressible(f"no counterpart to {operator}")


def main() -> None:
    totals, failures = [], []
    for language in ("english", "german"):
        originals = json.loads((corpora.folder() / "iptc_rules" / f"{language}.json").read_bytes())["rules"]
        converted = []
        for original in originals:
            try:
                rule = {"when": convert(read(iter(_TOKEN.findall(original["query"])))), "assign": "topic"}
                problems = check(yaml.safe_dump({"rules": [rule]}), language=language)
                if errors := [problem.message for problem in problems if problem.severity == "error"]:
                    raise Inexpressible(errors[0])
                converted.append(rule)
            except Inexpressible as reason:
                failures.append((language, original["name"], reason))
        compiled = compile_rules(yaml.safe_dump({"rules": converted}), language=language)
        totals.append((language, len(originals), len(compiled.rules)))
    report.table("IPTC EXTRA rules", ["Language", "Rules", "Converted and compiled"], totals)
    if failures:
        report.table("Rules that cannot be expressed", ["Language", "Rule", "Why"], failures)


if __name__ == "__main__":
    main()
