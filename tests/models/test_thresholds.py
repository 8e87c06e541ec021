import json
import math
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doctriage_models import (
    LeastCost,
    Record,
    ReviewBudget,
    Scores,
    TargetAccuracy,
    choose_threshold,
    evaluate,
    tradeoff,
)


def record(confidence, right):
    right = np.array(right, int)
    return Record(np.array(confidence, float), right, 1 - right, 1 - right, np.ones(len(right)))


def calibrated(size, seed=0):
    random = np.random.default_rng(seed)
    confidence = random.uniform(0, 6, size)
    return record(confidence, random.random(size) < 1 / (1 + np.exp(-confidence)))


def scores(rows, mode="multi"):
    values = np.array(rows, float)
    return Scores(("a", "b"), mode, values, values, np.ones(len(rows), int), np.ones(len(rows), int))


def at(sample, aim):
    return tradeoff(sample, [choose_threshold(sample, aim)])[0]


def test_a_large_record_meets_the_target_with_little_to_spare():
    assert 0.95 <= at(calibrated(20_000), TargetAccuracy(0.95)).right < 0.954


def test_thresholds_from_small_records_mostly_hold_on_new_documents():
    thresholds = [choose_threshold(calibrated(200, seed), TargetAccuracy(0.95)) for seed in range(1, 101)]
    kept = [point.right >= 0.95 for point in tradeoff(calibrated(50_000), thresholds) if point.accepted]
    assert len(kept) > 80
    assert np.mean(kept) > 0.8


def test_a_few_heavy_rows_are_a_small_sample():
    perfect = record(np.ones(200), np.ones(200))
    assert choose_threshold(perfect, TargetAccuracy(0.95)) == 0
    lopsided = replace(perfect, weight=np.r_[np.full(5, 1000.0), np.ones(195)])
    assert choose_threshold(lopsided, TargetAccuracy(0.95)) == math.inf


def test_a_label_target_forgives_one_miss_among_many_labels():
    sample = replace(record(np.ones(500), np.ones(500)), tp=np.full(500, 19), fn=np.ones(500, int))
    assert choose_threshold(sample, TargetAccuracy(0.9)) == math.inf
    assert choose_threshold(sample, TargetAccuracy(0.9, "labels")) == 0
    assert choose_threshold(sample, TargetAccuracy(0.96, "labels")) == math.inf


def test_a_budget_is_spent_and_least_cost_stops_where_the_costs_are_equal():
    sample = calibrated(50_000)
    assert at(sample, ReviewBudget(0.2)).accepted == pytest.approx(0.8)
    assert choose_threshold(sample, LeastCost(mistake=10, review=1)) == pytest.approx(math.log(9), abs=0.25)
    assert choose_threshold(sample, LeastCost(mistake=1, review=0)) == math.inf


@given(st.lists(st.tuples(st.sampled_from([-math.inf, 0, 1, 2, 3]), st.booleans())), st.floats(0, 1))
def test_whatever_is_accepted_meets_the_target_despite_ties(rows, target):
    point = at(record([row[0] for row in rows], [row[1] for row in rows]), TargetAccuracy(target))
    assert point.threshold >= 0
    assert point.threshold == math.inf or point.right >= target - 1e-9


def test_confidence_follows_the_mode():
    rows, truth = [[2, -3], [2, 1], [-2, -4]], [{"a"}, {"a", "z"}, set()]
    assert scores(rows, "single").record(truth).confidence.tolist() == [2, -math.inf, -math.inf]
    assert scores(rows).record(truth).confidence.tolist() == [2, 1, -math.inf]
    open_ended = scores(rows).record(truth, allow_empty=True)
    assert (open_ended.confidence.tolist(), open_ended.fn.tolist()) == ([2, 1, 2], [0, 1, 0])


def test_macro_and_micro_averages_differ_as_the_textbook_says():
    cases = [("a", "a", 10), ("", "a", 10), ("a", "", 10), ("b", "b", 90), ("", "b", 10), ("b", "", 10)]
    truth, guesses = ([set(case[side]) for case in cases for _ in range(case[2])] for side in (0, 1))
    found = evaluate(scores([[0, 0]] * 140), truth, guesses)
    assert (found.macro.precision, found.micro.precision) == pytest.approx((0.70, 100 / 120))
    assert json.loads(json.dumps(asdict(found)))["labels"][0]["support"] == 100


def test_break_even_cuts_the_ranking_at_the_support_and_confusions_are_counted():
    found = evaluate(scores([[4, 0], [3, 0], [2, 0], [-1, 1]], "single"), [{"a"}, {"z"}, {"a"}, {"b"}])
    assert {each.label: each.break_even for each in found.labels} == {"a": 0.5, "b": 1, "z": 0}
    assert [(each.truth, each.guess, each.count) for each in found.confusions] == [("z", "a", 1)]
    assert found.accuracy == 0.75
