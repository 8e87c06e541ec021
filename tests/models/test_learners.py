from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from doctriage_models import LEARNERS, Model, ModelError, TargetAccuracy, TrainingOptions
from doctriage_models.arrays import Sparse
from doctriage_models.comparison import COMPARED, compare, learning_curve
from doctriage_models.learners import kernels
from doctriage_models.training import train

AIM = TargetAccuracy(0.9)


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_goes_through_calibration_the_file_and_explanations(stories, learner):
    trained = train(stories(20), TrainingOptions("single", learner=learner))
    model, fresh = Model.from_bytes(trained.model.to_bytes()), stories(5, seed=1)
    assert np.array_equal(model.score(fresh).scores, trained.model.score(fresh).scores)
    assert model.score(fresh).record([each.labels for each in fresh]).right.all()
    assert trained.held_out.record().right.mean() > 0.9
    why = model.explain(fresh[0], ["farming"])["farming"]
    assert why.bias + sum(each.weight for each in why.contributions) == pytest.approx(why.margin, abs=1e-4)
    assert sum(each.weight for each in why.contributions if each.spans) > 0


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_copes_with_two_documents_and_a_label_on_both(stories, learner):
    examples = [replace(each, labels=each.labels | {"news"}) for each in stories(1)[:2]]
    model = train(examples, TrainingOptions("multi", learner=learner)).model
    assert Model.from_bytes(model.to_bytes()).score(examples).record([e.labels for e in examples]).right.all()


def test_the_five_point_kernel_example_survives_a_model_file(trained):
    width = len(trained.model.vocabulary.keys)

    def points(xs):
        return sparse.csr_matrix(np.outer(xs, np.eye(1, width)), dtype=np.float32)

    truth = sparse.csr_matrix(np.tile([[1], [1], [0], [0], [1]], 3))
    [machine] = kernels.fit_matrix(
        "polynomial", points([1, 2, 4, 5, 6]), truth, np.ones(5), [np.ones(5, bool)], 100
    )
    loaded = Model.from_bytes(replace(trained.model, scorer=machine).to_bytes()).scorer
    assert loaded.vectors.values.tolist() == [2, 5, 6]
    assert loaded.coefficients.to_scipy(3).toarray()[:, 0] == pytest.approx([2.5, -7.333, 4.833], abs=0.01)
    xs = np.arange(8)
    assert loaded.margins(Sparse.of(points(xs)))[:, 0] == pytest.approx(
        2 / 3 * xs**2 - 16 / 3 * xs + 9, abs=0.02
    )


def test_a_kernel_refuses_a_large_set_and_names_another_learner(stories):
    with pytest.raises(ModelError, match=r"up to 12,000 .* Set learner to svm"):
        train(stories(1) * 4001, TrainingOptions("single", learner="rbf"))


def test_compare_tries_every_learner_and_keeps_the_svm_on_a_tie(stories):
    found = compare(stories(20), TrainingOptions("single"), AIM)
    assert {trial.learner for trial in found.trials} == set(COMPARED)
    assert {trial.C for trial in found.trials if trial.learner == "svm"} == {0.25, 1, 4}
    assert min(trial.accuracy for trial in found.trials) > 0.6
    assert (found.best.learner, found.best.C) == ("svm", 1)


def test_a_learning_curve_rises_with_more_documents(stories):
    points = learning_curve(stories(30, noise=0.1), TrainingOptions("single"), AIM)
    assert [point.documents for point in points] == sorted({point.documents for point in points})
    assert points[-1].accuracy > points[0].accuracy
