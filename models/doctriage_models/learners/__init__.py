"""The learners. Each fits one scorer for each set of rows; the first set holds all the others."""

from collections.abc import Callable, Sequence
from functools import partial

from doctriage_models.arrays import Mask
from doctriage_models.dataset import Dataset
from doctriage_models.errors import ModelError
from doctriage_models.learners import average, kernels, logistic, naive_bayes, rocchio, streaming, svm
from doctriage_models.learners.one_vs_rest import one_vs_rest
from doctriage_models.learners.relevance import fit_lines
from doctriage_models.options import TrainingOptions
from doctriage_models.scorers import Scorer

Learner = Callable[[Dataset, Sequence[Mask], TrainingOptions], Sequence[Scorer]]

_LEARNERS: dict[str, Learner] = {
    "svm": partial(one_vs_rest, svm.fit_label),
    "logistic": partial(one_vs_rest, partial(fit_lines, logistic.solve)),
    "naive_bayes": partial(one_vs_rest, partial(fit_lines, naive_bayes.solve)),
    "rocchio": partial(one_vs_rest, partial(fit_lines, rocchio.solve)),
    "average": partial(one_vs_rest, partial(fit_lines, average.solve)),
    "streaming": streaming.fit,
    "polynomial": partial(kernels.fit, "polynomial"),
    "rbf": partial(kernels.fit, "rbf"),
}

MAX_KERNEL_DOCUMENTS = 12_000
MAX_DOCUMENTS_IN_MEMORY = 500_000


def check_size(learner: str, documents: int) -> None:
    limit = MAX_KERNEL_DOCUMENTS if learner in ("polynomial", "rbf") else MAX_DOCUMENTS_IN_MEMORY
    if learner != "streaming" and documents > limit:
        instead = "svm" if documents <= MAX_DOCUMENTS_IN_MEMORY else "streaming"
        raise ModelError(
            f"The {learner} learner takes up to {limit:,} documents, and there are {documents:,}. "
            f"Set learner to {instead}."
        )


def fit(data: Dataset, row_sets: Sequence[Mask], options: TrainingOptions) -> Sequence[Scorer]:
    return _LEARNERS[options.learner](data, row_sets, options)
