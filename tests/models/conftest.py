import random

import pytest

from doctriage_models import Example, TrainingOptions
from doctriage_models.training import train

TOPICS = {
    "farming": "wheat barley harvest tractor acres silo drought seed",
    "money": "bank interest dollar loan inflation bond credit yen",
    "shipping": "port vessel cargo tanker harbour freight dock crew",
}
COMMON = "the of said today new report week year people large early again"


@pytest.fixture(scope="session")
def stories():
    """Makes examples, sorted by label. With `noise`, that share has another topic's words."""

    def make(each, noise=0.0, seed=0):
        draw = random.Random(seed)

        def story(label):
            topic = TOPICS[draw.choice(list(TOPICS)) if draw.random() < noise else label]
            words = draw.choices(topic.split(), k=5) + draw.choices(COMMON.split(), k=8)
            draw.shuffle(words)
            return Example(" ".join(words[:2]).title(), " ".join(words[2:]) + ".", frozenset([label]))

        return [story(label) for label in TOPICS for _ in range(each)]

    return make


@pytest.fixture(scope="session")
def trained(stories):
    return train(stories(40), TrainingOptions("single"))


@pytest.fixture(scope="session")
def document():
    return lambda text, title="", **metadata: Example(title, text, frozenset(), metadata)
