"""The learners. Each fits one scorer for each set of rows; the first set holds all the others."""

from collections.abc import Callable, Sequence

from doctriage_models.arrays import Mask
from doctriage_models.dataset import Dataset
from doctriage_models.errors import ModelError
from doctriage_models.learners import svm
from doctriage_models.scorers import Scorer

Learner = Callable[[Dataset, Sequence[Mask]], Sequence[Scorer]]

_LEARNERS: dict[str, Learner] = {
    "svm": svm.fit,
}

MAX_KERNEL_DOCUMENTS = 15_000
MAX_DOCUMENTS_IN_MEMORY = 500_000


def check_size(learner: str, documents: int) -> None:
    limit = MAX_KERNEL_DOCUMENTS if learner in ("polynomial", "rbf") else MAX_DOCUMENTS_IN_MEMORY
    if learner != "streaming" and documents > limit:
        instead = "svm" if documents <= MAX_DOCUMENTS_IN_MEMORY else "streaming"
        raise ModelError(
            f"The {learner} learner takes up to {limit:,} documents, and there are {documents:,}. "
            f"Set learner to {instead}."
        )


def fit(data: Dataset, row_sets: Sequence[Mask]) -> Sequence[Scorer]:
    return _LEARNERS[data.options.learner](data, row_sets)
