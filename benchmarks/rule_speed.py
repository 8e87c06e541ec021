"""The cost of 100 and of 1,000 rules on Reuters stories, against one regular expression for each term.

Rules are generated from the corpus's own topical words and phrases, in the shapes that editors write.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from typing import Any

import yaml

from benchmarks import corpora, report
from doctriage_rules import compile_rules

SHAPES = (
    "{word} or {word} or {phrase}",
    "{phrase} or {phrase} or title:{word}",
    "({word} or {word} or {phrase}) and ({word} or {word})",
    "({word} or {prefix}) and {word} and not {word}",
    "title:({word} or {word}) and not {phrase}",
    "({word} or {stem}) near/5 ({word} or {prefix})",
    "count({word} or {word}) >= 3",
    "atleast(2, {word}, {stem}, {word}, {phrase})",
    "sentence({word} and ({word} or {word}))",
    "{word} outside {phrase} and {stem}",
)


@dataclass(frozen=True)
class Story:
    title: str
    text: str
    metadata: dict[str, Any] = field(default_factory=dict)


def topical_terms(stories: Sequence[Story]) -> tuple[list[str], list[str]]:
    """Words and pairs of words that are in 0.1% to 3% of the stories."""
    words: Counter[str] = Counter()
    phrases: Counter[str] = Counter()
    for story in stories:
        found = re.findall(r"[a-z]+", story.text.lower())
        words.update({word for word in found if len(word) > 3} - {"near", "before", "outside"})
        phrases.update({f"{a} {b}" for a, b in pairwise(found) if min(len(a), len(b)) > 3})

    def topical(counts: Counter[str]) -> list[str]:
        return sorted(term for term, seen in counts.items() if 0.001 <= seen / len(stories) <= 0.03)

    return topical(words), topical(phrases)


def generate(count: int, words: list[str], phrases: list[str]) -> tuple[str, list[re.Pattern[str]]]:
    """A rule file, and a regular expression for each distinct term in it."""
    chance = random.Random(0)
    patterns = set()

    def fill(blank: re.Match[str]) -> str:
        word, phrase = chance.choice(words), chance.choice(phrases)
        term, pattern = {
            "word": (word, word),
            "phrase": (f'"{phrase}"', phrase.replace(" ", r"\W+")),
            "prefix": (f"{word[:6]}*", rf"{word[:6]}\w*"),
            "stem": (f"~{word}", rf"{word}\w*"),
        }[blank[1]]
        patterns.add(rf"\b{pattern}\b")
        return term

    rules = [re.sub(r"\{(\w+)\}", fill, SHAPES[n % len(SHAPES)]) + f" -> label{n}" for n in range(count)]
    return yaml.safe_dump({"rules": rules}), [re.compile(pattern, re.IGNORECASE) for pattern in patterns]


def measure(work: Callable[[Story], int], stories: Sequence[Story]) -> tuple[float, float]:
    """Microseconds of processor time, and matches, for each story."""
    start = time.process_time()
    matches = sum(map(work, stories))
    return 1e6 * (time.process_time() - start) / len(stories), matches / len(stories)


def costs(source: str, stories: Sequence[Story]) -> tuple[float, float, float]:
    """The first pass, in which every word is new to the rules; the best later pass; and the matches."""
    rules = compile_rules(source)
    passes = [measure(lambda story: len(rules.match(story, today=date.min)), stories) for _ in range(4)]
    return passes[0][0], min(passes[1:])[0], passes[0][1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, help="use only this many stories")
    stories = [Story(row.get("title") or "", row["text"]) for row in corpora.rows("reuters/train")]
    terms = topical_terms(stories)
    stories = stories[: parser.parse_args().limit]
    source, patterns = generate(1_000, *terms)
    few, many = costs(generate(100, *terms)[0], stories), costs(source, stories)

    def search_each(story: Story) -> int:
        text = f"{story.title}\n{story.text}"
        return sum(pattern.search(text) is not None for pattern in patterns)

    baseline, _ = measure(search_each, stories[::100])
    report.table(
        f"Rules on {len(stories):,} Reuters stories",
        ["Matcher", "µs a story, first pass", "µs a story, later", "Rules matched a story"],
        [
            ("100 rules", *few),
            ("1,000 rules", *many),
            (f"{len(patterns):,} regular expressions, every 100th story", baseline, None, None),
        ],
    )
    report.table(
        "Ratios",
        ["", "First pass", "Later"],
        [
            ("Cost of 1,000 rules over 100", many[0] / few[0], many[1] / few[1]),
            ("Throughput of 1,000 rules over regular expressions", baseline / many[0], baseline / many[1]),
        ],
    )


if __name__ == "__main__":
    main()
