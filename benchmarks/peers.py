"""The classifiers that doctriage is measured beside, set up as their own tutorials suggest."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from doctriage_models import Example, Mode
from doctriage_models.scores import label_matrix

# Han and kana characters are words, or fastText would see a Chinese headline as one.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+")


class ScikitLearn:
    name = "scikit-learn"

    def __init__(self, examples: Sequence[Example], mode: Mode):
        self._mode, self._labels = mode, _labels(examples)
        self._pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True), OneVsRestClassifier(LinearSVC()))
        self._pipeline.fit(
            list(map(_text, examples)), label_matrix([e.labels for e in examples], self._labels)
        )

    def guess(self, documents: Sequence[Example]) -> list[set[str]]:
        margins = self._pipeline.decision_function(list(map(_text, documents)))
        chosen = (margins > 0) & (self._mode == "multi")
        chosen[np.arange(len(margins)), margins.argmax(axis=1)] = True
        return [{self._labels[i] for i in np.flatnonzero(row)} for row in chosen]


class FastText:
    name = "fastText"

    def __init__(self, examples: Sequence[Example], mode: Mode):
        import fasttext

        self._mode, labels = mode, _labels(examples)
        self._labels = {f"__label__{number}": label for number, label in enumerate(labels)}
        tags = {label: tag for tag, label in self._labels.items()}
        shuffled = (examples[i] for i in np.random.default_rng(0).permutation(len(examples)))
        with TemporaryDirectory() as folder:
            file = Path(folder, "train.txt")
            lines = (" ".join([*(tags[label] for label in sorted(e.labels)), _words(e)]) for e in shuffled)
            file.write_text("\n".join(lines), "utf-8")
            loss = "ova" if mode == "multi" else "softmax"
            self._model = fasttext.train_supervised(
                str(file), epoch=50, lr=0.5, thread=2, loss=loss, verbose=0
            )

    def guess(self, documents: Sequence[Example]) -> list[set[str]]:
        texts = list(map(_words, documents))
        # Under NumPy 2 its probabilities are unusable, so its own threshold does the cutting.
        found = (
            self._model.predict(texts, k=-1, threshold=0.5)[0] if self._mode == "multi" else [[]] * len(texts)
        )
        tops = iter(
            self._model.predict([text for text, tags in zip(texts, found, strict=True) if not tags])[0]
        )
        return [{self._labels[tag] for tag in tags or next(tops)} for tags in found]


PEERS = (ScikitLearn, FastText)


def _labels(examples: Sequence[Example]) -> list[str]:
    return sorted({label for each in examples for label in each.labels})


def _text(document: Example) -> str:
    return f"{document.title}\n{document.text}"


def _words(document: Example) -> str:
    return " ".join(_WORD.findall(_text(document).lower()))
