"""Training: fit the learner on everything and on each fold, then calibrate on what the folds held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from doctriage_models import calibration, learners, splits
from doctriage_models.arrays import Floats, Integers, Sparse
from doctriage_models.dataset import Dataset
from doctriage_models.examples import Example, Progress, VectorCache, no_progress
from doctriage_models.features import Features
from doctriage_models.held_out import HeldOut, HeldOutBuilder
from doctriage_models.label_facts import label_facts, mentions, name_matrix
from doctriage_models.model import Model
from doctriage_models.options import TrainingOptions
from doctriage_models.scorers import Scorer, product
from doctriage_models.splits import Split

# Calibration has few coefficients, so a sample of this size settles them.
CALIBRATION_DOCUMENTS = 12_000
CALIBRATION_LABELS = 6


@dataclass(frozen=True)
class Trained:
    model: Model
    held_out: HeldOut


def train(
    examples: Sequence[Example],
    options: TrainingOptions,
    progress: Progress | None = None,
    vectors: VectorCache | None = None,
) -> Trained:
    """The same examples and options give the same model, on any number of cores."""
    progress = progress or no_progress
    if options.learner == "auto":
        from doctriage_models.comparison import choose_learner

        options = choose_learner(examples, options, progress, vectors)
    learners.check_size(options.learner, len(examples))
    data = Dataset(examples, options, progress, vectors)
    folds, forward = splits.folds(data), splits.forward(data)
    tests = [*folds, forward] if forward else folds
    scorers = learners.fit(data, [data.weights > 0, *(split.train for split in tests)])
    return calibrated(data, scorers, folds, forward)


def calibrated(
    data: Dataset, scorers: Sequence[Scorer], folds: list[Split], forward: Split | None
) -> Trained:
    """`scorers` were fitted on everything, on each fold, and on the earlier documents, in that order."""
    names = name_matrix(data)
    named = mentions(data, names)
    tests = [*folds, forward] if forward else folds
    prior = np.array(list(calibration.PRIOR.values()), np.float32)
    models = [
        Model(data.labels, data.options, data.vocabulary, data.encoder, scorer, names, facts, prior)
        for scorer, rows in zip(scorers, [data.weights > 0, *(split.train for split in tests)], strict=True)
        for facts in [label_facts(data, named, rows & ~data.weak)]
    ]
    coefficients = _calibrate(data, folds, models[1:]) if folds else prior
    models = [replace(model, coefficients=coefficients) for model in models]

    held_out = HeldOutBuilder(data.labels, len(data))
    for number, rows, features in _held_out(data, tests, "checking"):
        add = held_out.add if number < len(folds) else held_out.add_forward
        add(rows, models[1 + number].score_features(features), [data.label_sets[row] for row in rows])
    return Trained(models[0], held_out.build())


def _calibrate(data: Dataset, folds: list[Split], models: Sequence[Model]) -> Floats:
    random = np.random.default_rng(data.options.seed)
    sampled = random.random(len(data)) < CALIBRATION_DOCUMENTS / np.count_nonzero(~data.weak)
    labels = len(data.labels)
    learnt = [data.truth[fold.train].getnnz(axis=0) > 0 for fold in folds]
    importance = data.weights / (data.weights[~data.weak].mean() or 1)
    parts = []
    for number, rows, features in _held_out(
        data, [replace(f, test=f.test & sampled) for f in folds], "calibrating"
    ):
        model = models[number]
        margins, truth = model.scorer.margins(features.rows), data.truth[rows].toarray()
        inputs = calibration.inputs_of(
            margins, product(features.rows, model.names, labels, True), model.facts
        )
        # The true and the top labels all count. A few of the others stand for the rest.
        cut = np.sort(margins, axis=1)[:, [-min(labels, CALIBRATION_LABELS)]]
        chance = np.where((truth > 0) | (margins > cut), 1, min(1, CALIBRATION_LABELS / labels))
        # A fold that has never seen a label says nothing of how its margins are to be read.
        kept = (random.random(chance.shape) < chance) & learnt[number] & (features.known > 0)[:, None]
        parts.append((inputs[kept], truth[kept], (importance[rows, None] / chance)[kept]))
    with threadpool_limits(1):
        return calibration.fit_coefficients(*map(np.concatenate, zip(*parts, strict=True)))


def _held_out(data: Dataset, tests: Sequence[Split], stage: str) -> Iterator[tuple[int, Integers, Features]]:
    for rows, features in data.batches():
        matrix = features.rows.to_scipy(data.width)
        for number, split in enumerate(tests):
            if (own := split.test[rows]).any():
                yield (
                    number,
                    rows[own],
                    Features(Sparse.of(matrix[own]), features.words[own], features.known[own]),
                )
        data.progress(stage, int(rows[-1]) + 1, len(data))
