import random
from datetime import date

from doctriage_rules import compile_rules, suggest


def test_a_planted_rule_is_found_and_ready_to_paste(document):
    chance = random.Random(0)
    texts = [
        chance.sample(["palm", "oil", "tea", "ship", "bank", "rose", "fell", "not"], 4) for _ in range(300)
    ]
    stories = [document(" ".join(text)) for text in texts]
    positives = [{"palm", "oil"} <= set(text) for text in texts]
    best = suggest(stories, positives, "no: #1")[0]
    assert (best.precision, best.recall) == (1, 1)
    rules = compile_rules("rules:\n" + best.rule)
    assert rules.rules[0].labels == ("no: #1",)
    assert [bool(rules.match(story, today=date.min)) for story in stories] == positives


def test_figures_are_held_out_so_noise_looks_like_noise(document):
    chance = random.Random(0)
    stories = [document(" ".join(f"w{chance.randrange(200)}" for _ in range(30))) for _ in range(600)]
    found = suggest(stories, [n % 4 == 0 for n in range(600)], "x")
    assert max(found, key=lambda suggestion: suggestion.matches).precision < 0.4


def test_too_few_examples_give_no_suggestion(document):
    assert suggest([document("oil"), document("tea")], [True, False], "x") == []
