import math
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor

from doctriage_models import (
    Example,
    HeldOut,
    ModelError,
    TargetAccuracy,
    TrainingOptions,
    choose_threshold,
    learners,
    no_progress,
)
from doctriage_models.cross_validation import cross_validate
from doctriage_models.dataset import Dataset, MemoryCache
from doctriage_models.splits import Plan
from doctriage_models.training import train

SINGLE, MULTI = TrainingOptions("single"), TrainingOptions("multi")
AIM = TargetAccuracy(0.95)


def test_a_file_sorted_by_label_is_learnt_and_held_out_well(trained, stories):
    fresh = stories(10, seed=1)
    assert trained.model.score(fresh).record([each.labels for each in fresh]).right.all()
    assert trained.held_out.record().right.all()
    assert choose_threshold(trained.held_out.record(), AIM) < math.inf


def test_scores_are_log_odds(stories):
    model = train(stories(200, noise=0.3), SINGLE).model
    fresh = stories(200, noise=0.3, seed=1)
    scores = model.score(fresh)
    promised = (1 / (1 + np.exp(-scores.scores.max(axis=1)))).mean()
    assert promised == pytest.approx(scores.record([each.labels for each in fresh]).right.mean(), abs=0.05)


def test_duplicates_cannot_vouch_for_each_other(stories):
    assert train(stories(30, noise=1) * 4, SINGLE).held_out.record().right.mean() < 0.5


@pytest.mark.parametrize("each", [1, 2, 3])
def test_a_tiny_set_trains_and_accepts_nothing(stories, each, document):
    examples = stories(each)
    tiny = train(examples, SINGLE)
    assert tiny.model.score(examples).record([e.labels for e in examples]).right.all()
    assert choose_threshold(tiny.held_out.record(), AIM) == math.inf


def test_a_label_with_three_examples_can_be_given(stories, document):
    rare = [
        Example("", f"volcano lava ash {word}", frozenset(["geology"])) for word in ("today", "week", "year")
    ]
    scores = train(stories(40) + rare, MULTI).model.score([document("lava and ash from the volcano")])
    assert scores.scores[0, scores.labels.index("geology")] > 0


def test_the_forward_check_sees_drift_that_folds_hide(stories):
    early, start = stories(120), datetime(2020, 1, 1, tzinfo=UTC)
    late = [replace(each, text=f"{each.text} x", labels=frozenset(["new"])) for each in stories(40, seed=1)]
    examples = [replace(each, date=start + timedelta(hours=n)) for n, each in enumerate(early + late)]
    held_out = HeldOut.from_bytes(train(examples, SINGLE).held_out.to_bytes())
    assert choose_threshold(held_out.record(), AIM) < math.inf
    assert choose_threshold(held_out.forward_record(), AIM) == math.inf
    assert not held_out.forward_record().weight[: len(early)].any()


def test_without_dates_there_is_no_forward_record(trained):
    assert trained.held_out.forward_record() is None


def test_weak_examples_teach_but_never_count(stories):
    weak = [replace(each, weak=True) for each in stories(10)]
    alone = train(weak, SINGLE)
    assert alone.model.score(weak).record([each.labels for each in weak]).right.all()
    assert choose_threshold(alone.held_out.record(), AIM) == math.inf
    mixed = train(weak + stories(2, seed=1), SINGLE).held_out
    assert mixed.record().weight.tolist() == [0] * 30 + [1] * 6
    assert mixed.row(0) == []
    assert mixed.row(30)[0][0] == "farming"


def test_weights_settle_a_disagreement(stories, document):
    def winner(old, new):
        disputed = [
            Example("", "quota", frozenset([name]), weight=w)
            for name, w in (("farming", old), ("money", new))
        ]
        return train(stories(10) + disputed, SINGLE).model.score([document("quota")]).margins.argmax()

    assert (winner(5, 0.1), winner(0.1, 5)) == (0, 1)


def test_text_without_a_known_word_is_never_labelled(trained, document):
    scores = trained.model.score(
        [document(""), document("zzz qqq"), document("\ud800\x00"), document("wheat zzz")]
    )
    assert (scores.known.tolist(), scores.words.tolist()) == ([0, 0, 0, 1], [0, 2, 0, 2])
    assert scores.best_guess().sum(axis=1).tolist() == [0, 0, 0, 1]


def test_a_score_does_not_depend_on_batch_or_thread(trained, stories, document):
    documents = [*stories(200), document("cargo " * 333_333)]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda each: trained.model.score([each]).scores[0], documents))
    assert np.array_equal(trained.model.score(documents).scores, alone)
    assert trained.model.score([]).scores.shape == (0, 3)


def test_the_same_seed_gives_the_same_file_on_any_number_of_cores(stories, monkeypatch):
    examples = stories(30, noise=0.2)
    serial = train(examples, MULTI).model.to_bytes()
    monkeypatch.setattr(sys.modules["doctriage_models.learners.one_vs_rest"], "PARALLEL_WORK", 0)
    try:
        assert train(examples, MULTI).model.to_bytes() == serial
    finally:
        get_reusable_executor().shutdown()


def test_held_out_rows_are_short_and_hold_the_true_label():
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefgh", k=6)) for _ in range(50)]
    examples = [Example("", " ".join(draw.sample(words, 6)), frozenset([str(n % 30)])) for n in range(120)]
    held_out = train(examples, SINGLE).held_out
    for number, example in enumerate(examples):
        labels, scores, _ = zip(*held_out.row(number), strict=True)
        assert example.labels <= set(labels)
        assert len(labels) <= 6
        assert list(scores) == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "at least 2"),
        ([("a", ""), ("b", "")], "No document has a label"),
        ([("a", "x"), ("b", "x")], "same labels"),
        ([("", "x"), ("...", "y")], "no words"),
    ],
)
def test_data_that_cannot_teach_is_refused(rows, message):
    with pytest.raises(ModelError, match=message):
        train([Example("", text, frozenset(labels)) for text, labels in rows], MULTI)


def test_chinese_headlines_are_learnt(corpus):
    examples = [
        Example(row["title"], row["text"], frozenset(row["labels"])) for row in corpus("thucnews/train")
    ]
    assert train(examples[::5], SINGLE).held_out.record().right.mean() > 0.65


def test_leaving_out_easy_negatives_costs_no_accuracy(corpus, monkeypatch):
    rows = corpus("banking77/train")[:3000]
    examples = [Example("", row["text"], frozenset(row["labels"])) for row in rows]
    monkeypatch.setattr("doctriage_models.learners.svm.WORTH_MINING", 0)
    quick = train(examples, SINGLE).held_out.record().right.mean()
    monkeypatch.setattr("doctriage_models.learners.svm.WORTH_MINING", np.inf)
    assert quick == pytest.approx(train(examples, SINGLE).held_out.record().right.mean(), abs=0.004)


def test_every_fold_mines_negatives_until_it_is_as_good_as_with_all_of_them(corpus, monkeypatch):
    examples = [
        Example(row["title"], row["text"], frozenset(row["labels"]) & {"math.SP", "math.NA", "math.FA"})
        for row in corpus("arxiv/all")[:8000]
    ]
    data = Dataset(examples, MULTI, no_progress, MemoryCache())
    row_sets = Plan.of(data).row_sets[:2]
    monkeypatch.setattr("doctriage_models.learners.svm.WORTH_MINING", 0)
    mined = learners.fit(data, row_sets, MULTI)
    monkeypatch.setattr("doctriage_models.learners.svm.WORTH_MINING", np.inf)
    for quick, exact in zip(mined, learners.fit(data, row_sets, MULTI), strict=True):
        said, meant = quick.margins(data.matrix) > 0, exact.margins(data.matrix) > 0
        assert (said != meant).sum() < 0.03 * meant.sum()


def test_a_cap_on_weights_shrinks_the_model_and_keeps_it_right(trained, stories, monkeypatch):
    monkeypatch.setattr(sys.modules["doctriage_models.learners.one_vs_rest"], "MAX_WEIGHTS", 300)
    capped = train(stories(40), SINGLE)
    assert len(capped.model.to_bytes()) < len(trained.model.to_bytes())
    assert capped.held_out.record().right.all()


def test_a_fold_learns_nothing_from_the_labels_that_test_it(stories, monkeypatch):
    monkeypatch.setattr("doctriage_models.learners.svm.MIN_NEGATIVES", 5)
    monkeypatch.setattr("doctriage_models.learners.svm.WORTH_MINING", 0)
    examples = [*stories(100, noise=0.3)[80:]]
    data = Dataset(examples, SINGLE, no_progress, MemoryCache())
    plan = Plan.of(data)
    before = learners.fit(data, plan.row_sets, SINGLE)[1]

    order, tested = np.arange(len(data)), np.flatnonzero(plan.folds[0].test)
    order[tested] = tested[::-1]
    data.truth = data.truth[order]
    after = learners.fit(data, plan.row_sets, SINGLE)[1]
    assert np.array_equal(before.margins(data.matrix), after.margins(data.matrix))


def test_a_fold_is_calibrated_without_the_labels_that_test_it(stories):
    data = Dataset(stories(60, noise=0.3), SINGLE, no_progress, MemoryCache())
    plan = Plan.of(data)
    scorers, tested = learners.fit(data, plan.row_sets, SINGLE), np.flatnonzero(plan.folds[0].test)
    before = cross_validate(data, plan, scorers)[1].record().confidence[tested]

    order = np.arange(len(data))
    order[tested] = tested[::-1]
    data.truth = data.truth[order]
    assert cross_validate(data, plan, scorers)[1].record().confidence[tested] == pytest.approx(
        before, abs=0.01
    )
