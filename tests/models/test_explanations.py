import pytest
from hypothesis import given
from hypothesis import strategies as st

from doctriage_models import ZONES, Example, TrainingOptions
from doctriage_models.training import train

pieces = st.sampled_from(["wheat", "Bank", "ﬁ", "ß", "İ", " ", " ", ".\n\n", "AB-12", "北", "ｐｏｒｔ"])
texts = st.lists(pieces | st.text(max_size=3), max_size=30).map("".join)


@pytest.fixture(scope="module")
def model(stories):
    options = TrainingOptions(
        "multi", zone_weights=dict.fromkeys(ZONES, 1), stemming=True, patterns=(r"AB-\d+",)
    )
    return train(stories(20), options).model


@given(title=texts, text=texts)
def test_words_add_up_to_the_margin_and_point_into_the_text(model, title, text):
    document = Example(title, text, frozenset())
    margins = model.score([document]).margins[0]
    for margin, why in zip(margins, model.explain(document, model.labels).values(), strict=True):
        assert why.margin == margin
        assert why.bias + sum(each.weight for each in why.contributions if each.spans) == pytest.approx(
            margin, abs=1e-4
        )
        for each in why.contributions:
            first = each.spans[0]
            assert getattr(document, first.field)[first.start : first.end].split() == each.text.split()


def test_offsets_survive_folding_stemming_and_patterns(model, document):
    text = "ﬃ Straße AB-1234 ＨＡＲＶＥＳＴＳ and harvest"
    top = model.explain(document(text), ["farming", "unknown"])["farming"].contributions[0]
    assert [text[span.start : span.end] for span in top.spans] == ["ＨＡＲＶＥＳＴＳ", "harvest"]
    assert top.weight > 0
