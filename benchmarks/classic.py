"""Break-even points on Reuters ModApte, beside those of Dumais et al. 1998 and Joachims 1998.

Rankings are by raw margin, as in the papers, so no row gains from calibration.
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks import corpora
from benchmarks.accuracy import break_even, shared_labels
from benchmarks.report import note, percent, table
from doctriage_models import Scores, TrainingOptions, evaluate, learners, no_progress
from doctriage_models.dataset import Dataset, MemoryCache
from doctriage_models.features import bags_of
from doctriage_models.learners import baselines

SOURCES = ("Dumais et al., top ten", "Dumais et al., all", "Joachims, 90 labels")
PUBLISHED = {
    "rocchio": (64.6, 61.7, 79.9),
    "naive_bayes": (81.5, 75.2, 72.0),
    "tree": (88.4, None, 79.4),
    "knn": (None, None, 82.3),
    "svm": (91.4, 86.4, 84.2),
    "polynomial": (None, None, 86.2),
    "rbf": (None, None, 86.5),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", default=list(PUBLISHED), help=f"any of {', '.join(PUBLISHED)}")
    parser.add_argument("--limit", type=int, help="documents to take from each file")
    arguments = parser.parse_args()
    training, test = (corpora.examples(f"reuters/{part}", arguments.limit) for part in ("train", "test"))
    options, truth = TrainingOptions("multi"), [each.labels for each in test]
    data = Dataset(training, options, no_progress, MemoryCache())
    rows, words, known = data.vocabulary.weigh(bags_of(test, options), options)
    everything, shared = [np.ones(len(data), bool)], shared_labels(training, test)
    evaluations = []
    for name in arguments.learners:
        note(name)
        if name in baselines.BASELINES:
            margins = baselines.fit(name, data, everything)[0].margins(rows)
        else:
            margins = learners.fit(data, everything, replace(options, learner=name))[0].margins(rows)
        evaluations.append(evaluate(Scores(data.labels, "multi", margins, margins, known, words), truth))
    lines = [(label, *(percent(break_even(each, [label])) for each in evaluations)) for label in shared[:10]]
    groups = {"top ten": shared[:10], "all": set().union(*truth), f"{len(shared)} labels": shared}
    for number, (title, labels) in enumerate(groups.items()):
        lines.append((f"**Micro, {title}**", *(percent(break_even(each, labels)) for each in evaluations)))
        lines.append((SOURCES[number], *(str(PUBLISHED[name][number] or "") for name in arguments.learners)))
    table("Break-even on ModApte", ("", *arguments.learners), lines)


if __name__ == "__main__":
    main()
