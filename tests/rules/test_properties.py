"""The matcher against a naive evaluator, and the parser against anything."""

from datetime import date
from fnmatch import fnmatchcase

from hypothesis import given, settings
from hypothesis import strategies as st

from doctriage_rules import RuleFileError, check, compile_rules

WORDS = ["aa", "ab", "bb", "cc"]
small = st.integers(0, 2)
word = st.sampled_from([*WORDS, "a*", "?b"])
term = st.tuples(
    st.just("term"), st.sampled_from(["", "", "title:", "text:"]), st.lists(word, min_size=1, max_size=2)
)
regex = st.tuples(st.just("regex"), st.just(""), st.lists(st.sampled_from(WORDS), min_size=1, max_size=1))
placed = st.recursive(
    term | regex,
    lambda inner: st.tuples(st.sampled_from(["or", "near", "before", "outside"]), small, inner, inner),
    max_leaves=3,
)
trees = st.recursive(
    placed | st.tuples(st.sampled_from(["count>", "count="]), small, placed),
    lambda inner: (
        st.tuples(st.sampled_from(["and", "or", "atleast"]), small, inner, inner)
        | st.tuples(st.sampled_from(["not", "sentence"]), small, inner)
    ),
    max_leaves=4,
)
sentences = st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5), max_size=3)


def written(tree):
    kind, detail, *rest = tree
    if kind in ("term", "regex"):
        return f'{detail}"{" ".join(rest[0])}"' if kind == "term" else f"/{rest[0][0]}/"
    parts = [f"({written(part)})" for part in rest]
    if kind.startswith("count"):
        return f"count{parts[0]} {kind[-1]} {detail}"
    if kind == "atleast":
        return f"atleast({detail}, {', '.join(parts)})"
    link = f"{kind}/{detail}" if kind in ("near", "before") else kind
    return f" {link} ".join(parts) if len(parts) == 2 else kind + parts[0]


def fields(tree):
    if tree[0] in ("term", "regex"):
        return {tree[1]} if tree[1] else {"title:", "text:"}
    return set().union(*map(fields, tree[2:]))


def places(tree, words):
    """Each occurrence as a set of positions. `words` maps a position to its field, sentence and word."""
    kind, detail, *rest = tree
    if kind in ("term", "regex"):
        return {
            frozenset(range(at, at + len(rest[0])))
            for at in words
            if words[at][0] in fields(tree)
            and all(n in words and fnmatchcase(words[n][2], want) for n, want in enumerate(rest[0], at))
        }
    left, right = (places(part, words) for part in rest)
    if kind == "or":
        return left | right
    if kind == "outside":
        return {a for a in left if not any(min(b) <= min(a) and max(a) <= max(b) for b in right)}
    return {
        a | b
        for a in left
        for b in right
        if not a & b
        and max(min(b) - max(a), min(a) - max(b)) - 1 <= detail
        and (kind == "near" or max(a) < min(b))
    }


def holds(tree, words):
    kind, detail, *rest = tree
    if kind in ("and", "or", "atleast"):
        return sum(holds(part, words) for part in rest) >= {"and": 2, "or": 1, "atleast": detail}[kind]
    if kind == "not":
        return not holds(rest[0], words)
    if kind == "sentence":
        units = {entry[:2] for entry in words.values() if entry[0] in fields(tree)}
        return any(holds(rest[0], {at: w for at, w in words.items() if w[:2] == unit}) for unit in units)
    if kind.startswith("count"):
        total, found = 0, places(rest[0], words)
        while found:
            first_end = min(map(max, found))
            total, found = total + 1, [place for place in found if min(place) > first_end]
        return total > detail if kind == "count>" else total == detail
    return bool(places(tree, words))


@settings(max_examples=300)
@given(st.lists(trees, min_size=1, max_size=3), sentences, sentences)
def test_the_matcher_agrees_with_a_naive_evaluator(document, rule_file, forest, title, text):
    words = {}
    for start, field, content in ((0, "title:", title), (1_000, "text:", text)):
        entries = [(field, n, word) for n, sentence in enumerate(content) for word in sentence]
        words.update(enumerate(entries, start))
    source = rule_file(*map(written, forest))
    rules = compile_rules(source)
    story = document(*(" ".join(" ".join(sentence) + "!" for sentence in part) for part in (text, title)))
    matched = rules.match(story, today=date.min)
    assert matched == [rule for rule, tree in zip(rules.rules, forest, strict=True) if holds(tree, words)]
    accused = {problem.line for problem in check(source) if problem.code == "never_matches"}
    assert not any(rule.line + 1 in accused for rule in matched)


SYNTAX = r"""a b and or not near/2 before outside ( ) ( ) " ' “ / /a/ \ * ? ~ = > 3 , : $t title: meta.x
    count( tfidf( atleast( sentence( -> # [ ] { } ! & | - 小 é"""
LAYOUT = "\n|\n  - |\n    when: |\n    assign: |\n    examples: |\nterms:\n  t: |\t|\n---\n"
PIECES = SYNTAX.split() + LAYOUT.split("|")
soup = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12)


@settings(max_examples=500)
@given(soup, st.sampled_from(["", " "]), st.text())
def test_the_parser_only_fails_with_its_own_error(document, rule_file, pieces, glue, text):
    noise = glue.join(pieces)
    for source in (
        noise,
        f"rules:\n  - {noise} -> x",
        f"rules:\n  - assign: x\n    when: {noise}",
        rule_file(noise),
    ):
        errors = [p for p in check(source) if p.severity == "error" and p.code != "failed_example"]
        if not errors:
            rules = compile_rules(source)
            for rule in rules.match(document(text), today=date.min):
                assert all(0 <= s.start < s.end <= len(text) for s in rules.spans(document(text), rule))
        else:
            assert all(1 <= p.column <= len(p.source_line) + 1 for p in errors)
            assert "^" in str(RuleFileError(errors))
