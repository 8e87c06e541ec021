import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doctriage_models import ModelError, ranking
from doctriage_models.ranking import FEATURES, Background, Judged, Passage

terms = st.lists(st.sampled_from("abcde"), max_size=12)


def judged(telling, seed):
    features = np.random.default_rng(seed).normal(size=(30, len(FEATURES)))
    return Judged(features, features[:, FEATURES.index(telling)] > 0.8)


def test_bm25_agrees_with_the_formula_worked_on_paper():
    passages = [Passage([], ["a", "a", "b"]), Passage([], ["b"])]
    scores = ranking.bm25(["a"], passages, Background.of(passages))
    assert scores == pytest.approx([math.log(2) * 4.4 / (2 + 1.2 * (0.25 + 0.75 * 1.5)), 0])


@given(terms, terms)
def test_the_smallest_window_is_the_shortest_stretch_with_every_term_present(text, query):
    wanted, cuts = set(text) & set(query), range(len(text) + 1)
    shortest = min(j - i for i in cuts for j in cuts[i:] if wanted <= set(text[i:j]))
    assert ranking.smallest_window(text, query) == shortest


@given(terms, st.lists(st.builds(Passage, terms, terms), min_size=1, max_size=6))
def test_features_are_finite_for_any_candidates(query, passages):
    table = ranking.features(query, passages, Background.of(passages[1:]))
    assert table.shape == (len(passages), len(FEATURES))
    assert np.isfinite(table).all()


def test_feedback_favours_what_resembles_the_liked_passage():
    passages = [Passage([], list(text)) for text in ("qab", "qcd", "qabx", "qcdy")]
    for liked, alike in ((0, 2), (1, 3)):
        table = ranking.features(["q"], passages, Background.of(passages), [liked])
        assert table[:, FEATURES.index("feedback")].argmax() == alike


def test_the_fit_finds_the_feature_that_tells_and_is_plain_json():
    weights = json.loads(json.dumps(ranking.fit([judged("window", seed) for seed in range(30)])))
    unseen = judged("window", 99)
    assert max(weights, key=weights.get) == "window"
    assert unseen.relevant[np.argsort(-ranking.score(unseen.features, weights))[:3]].all()


def test_one_query_does_not_overturn_bm25():
    weights = ranking.fit([judged("length", 0)])
    assert weights["bm25"] > weights["length"] > 0


def test_marks_with_no_contrast_teach_nothing():
    with pytest.raises(ModelError, match="Mark some more"):
        ranking.fit([Judged(np.ones((3, len(FEATURES))), np.ones(3, bool))])
