import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from doctriage_rules import RuleFileError, Span, compile_rules, freeze_idf, limits

TODAY = date(2031, 1, 31)


def test_every_reference_case_gives_its_result(corpora, matches):
    cases = [json.loads(line) for line in (corpora.parent / "cases/rules.jsonl").read_bytes().splitlines()]
    assert cases
    for case in cases:
        if case.get("error"):
            with pytest.raises(RuleFileError):
                matches(case["when"])
        else:
            assert matches(case["when"], **case["document"]) == case["matches"], case


def test_wheat_or_grain_finds_the_known_reuters_stories(corpus, document):
    rules = compile_rules("rules:\n  - wheat or grain -> grain")
    found = [row for row in corpus("reuters/test") if rules.match(document(**row), today=TODAY)]
    assert (len(found), sum("grain" in row["labels"] for row in found)) == (113, 103)


@pytest.mark.parametrize(
    ("when", "hit", "miss"),
    [
        ("lodz", "ŁÓDŹ", "lodzer"),
        ("istanbul", "İSTANBUL", "stanbul"),
        ("export", "ex\u00adport", "ex port"),
        ("acme", "ＡＣＭＥ™", "acmes"),
        ("мой", "МОЙ", "мои"),
        ("ガス", "都市ｶﾞｽ会社", "都市ｶｽ"),
        ("ข้าว", "ราคาข้าวสูง", "ราคาขาวสูง"),
        ("小麦*", "今年小麦", "小米"),
        ('="Café"', "Cafe\u0301", "Cafe"),
        ('="Mc*"', "McKay", "mckay"),
        ('"C#"', "C#.", "vitamin C #1"),
        ('"5%"', "up 5 %", "up 5"),
        ("AT&T", "AT & T", "at t"),
        ('"$"', "for $5", "for 5"),
        ("*a*a*a*a*a*a*a*b", "aaaaaaab", "a" * 5_000),
        ("a near/1 b near/1 c", "a c b", "a b x x c"),
        ('oil near/3 "crude oil"', "crude oil, oil", "crude oil"),
        (r"/\d+/ before/1 tonnes", "é 40 more tonnes", "é 40 and more tonnes"),
        ("count(/!/) > 2", "no!!!", "no!!"),
        ('count(oil or "crude oil") = 2', "oil, crude oil", "crude oil"),
        ("sentence(not oil)", "Oil fell. Tea rose.", "Oil fell. Oil rose."),
        ("sentence(smith and oil)", "Oil, said Mr. J. Smith, fell.", "oil fell. smith rose."),
        ("sentence(小麦 and 出口)", "小麦出口。", "小麦。出口"),
        ("paragraph(oil and tea)", "oil\r\ntea", "oil\r\n\r\ntea"),
        ("paragraph(oil and sentence(tea and milk))", "Oil. Tea, milk.", "Oil.\n  Tea, milk."),
    ],
    ids=lambda value: value[:30],
)
def test_expression_tells_texts_apart(matches, when, hit, miss):
    assert matches(when, hit)
    assert not matches(when, miss)


@pytest.mark.parametrize(
    ("when", "hit", "miss"),
    [
        ('meta.a = "x"', ["y", "X "], None),
        ("meta.a != x", ["y"], ["y", "x"]),
        ("meta.a != x", 3, None),
        ("meta.a > -1.5", "-1", "many"),
        ("meta.a = 9007199254740993", 9007199254740993, 9007199254740992),
        ("meta.a >= 2031-01-01", "2031-02-01", "2030-12-31"),
        ("meta.a.b = true", {"b": True}, {"b": 1}),
        ('meta.a:"crude oil"', ["crude oil"], ["crude", "oil"]),
    ],
)
def test_metadata_of_any_json_type_is_compared(matches, when, hit, miss):
    assert matches(when, metadata={"a": hit})
    assert not matches(when, metadata={"a": miss})


def test_stems_follow_the_language(matches):
    assert matches("~exporter", "Elles sont exportées.", language="french")
    assert not matches("~exporter", "Ils exportaient.", language="english")


def test_frozen_idf_discounts_common_words(matches, document):
    idf = json.loads(json.dumps(freeze_idf([document("the tea")] * 9)))
    assert matches("tfidf(oil) > 0.9", "the oil", idf=idf)
    assert not matches("tfidf(oil) > 0.9", "the oil")


@pytest.mark.parametrize(
    ("when", "text", "marked"),
    [
        ("strasse and profit", "ﬃ İ Straße 😀 proﬁt", ["Straße", "proﬁt"]),
        ("cafe", "e\u0301 Cafe\u0301!", ["Cafe\u0301"]),
        ('"crude oil" or oil', "Crude\n oil", ["Crude\n oil"]),
        ("a near/1 b", "a x x x a x b", ["a", "b"]),
        (r"/V-\d/", "😀é INV-42", ["V-4"]),
        ('"C++" or "#tag"', "#tag in C++.", ["#tag", "C++"]),
        ("(a and z) or b and not c", "a b", ["b"]),
    ],
)
def test_highlights_land_on_the_original_characters(document, rule_file, when, text, marked):
    rules = compile_rules(rule_file(when))
    assert [text[span.start : span.end] for span in rules.spans(document(text), rules.rules[0])] == marked


def test_a_name_takes_the_field_it_is_used_in(document):
    rules = compile_rules("terms:\n  who: opec\nrules:\n  - title:$who and meta.by:$who -> x")
    story = document("opec", "An OPEC", {"by": ["me", "opec"]})
    assert rules.spans(story, rules.rules[0]) == (Span("title", 3, 7), Span("meta.by", 3, 7))


def test_disabled_and_expired_rules_do_not_match(document):
    source = "rules:\n- {when: a, assign: x, enabled: no}\n- {when: a, assign: y, expires: 2031-01-31}"
    rules = compile_rules(source)
    assert [rule.name for rule in rules.match(document("a"), today=TODAY)] == ["y"]
    assert rules.match(document("a"), today=date(2031, 2, 1)) == []


def test_a_document_that_takes_too_long_goes_to_review(document, rule_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0)
    rules = compile_rules(rule_file("count(a near/999 a near/999 a) > 5"))
    [rule] = rules.match(document("a " * 2_000), today=TODAY)
    assert (rule.action, rule.labels) == ("review", ())
    assert "too long" in rule.message


def test_threads_share_a_rule_set(document, rule_file):
    rules = compile_rules(rule_file("~export near/1 ban*"))
    stories = [document(f"w{n} exports {'banned' if n % 2 else 'rose'}") for n in range(500)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda story: len(rules.match(story, today=TODAY)), stories))
    assert found == [0, 1] * 250
