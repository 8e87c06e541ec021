"""Accuracy with default settings beside scikit-learn and fastText, and the band at a 95% target."""

import argparse
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial

from benchmarks import corpora
from benchmarks.peers import PEERS
from benchmarks.report import note, percent, table, timed
from doctriage_models import (
    Evaluation,
    Example,
    HeldOut,
    TargetAccuracy,
    TrainingOptions,
    choose_threshold,
    evaluate,
    tradeoff,
)
from doctriage_models.training import train

CORPORA = ("reuters90", "reuters", "20newsgroups", "banking77", "thucnews", "germeval")
AIM = TargetAccuracy(0.95)


def break_even(evaluation: Evaluation, labels: Collection[str]) -> float:
    """The micro average over some labels."""
    chosen = [each for each in evaluation.labels if each.label in labels]
    return sum(each.break_even * each.support for each in chosen) / sum(each.support for each in chosen)


def shared_labels(training: Sequence[Example], test: Sequence[Example]) -> list[str]:
    """The labels on both sides, from the commonest in training down."""
    tested = {label for each in test for label in each.labels}
    counts = Counter(label for each in training for label in sorted(each.labels))
    return [label for label, _ in counts.most_common() if label in tested]


def thresholds(held_out: HeldOut) -> dict[str, float]:
    found = {"cross-validation": choose_threshold(held_out.record(), AIM)}
    if forward := held_out.forward_record():
        found["also forward in time"] = max(found["cross-validation"], choose_threshold(forward, AIM))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA, help=f"any of {', '.join(CORPORA)}")
    parser.add_argument("--limit", type=int, help="documents to take from each file")
    parser.add_argument("--alone", action="store_true", help="leave out scikit-learn and fastText")
    arguments = parser.parse_args()
    figures, evens, bands = [], [], []
    for corpus in arguments.corpora:
        note(corpus)
        training, test = (corpora.examples(f"{corpus}/{part}", arguments.limit) for part in ("train", "test"))
        mode, truth = corpora.mode(training), [each.labels for each in test]
        trained, seconds = timed(partial(train, training, TrainingOptions(mode)))
        scores = trained.model.score(test)
        ours = evaluate(scores, truth)
        if corpus == "reuters":
            labels = shared_labels(training, test)
            evens += [
                (f"{len(some)} labels", percent(break_even(ours, some))) for some in (labels[:10], labels)
            ]
            continue
        results = [("doctriage", ours, seconds)]
        for peer in () if arguments.alone else PEERS:
            fitted, seconds = timed(partial(peer, training, mode))
            results.append((peer.name, evaluate(scores, truth, fitted.guess(test)), seconds))
        for name, result, seconds in results:
            shares = (result.accuracy, result.micro.f1, result.macro.f1)
            figures.append((corpus, name, *(f"{100 * share:.2f}" for share in shares), seconds))
        for source, threshold in thresholds(trained.held_out).items():
            [point] = tradeoff(scores.record(truth), [threshold])
            bands.append((corpus, source, threshold, percent(point.accepted), percent(point.right)))
    if figures:
        table(
            "Best guess",
            ("Corpus", "Classifier", "Exactly right", "Micro F1", "Macro F1", "Training, s"),
            figures,
        )
        table("The band at a 95% target", ("Corpus", "t from", "t", "Accepted", "Right"), bands)
    if evens:
        table("Reuters ModApte", ("Commonest", "Micro break-even"), evens)


if __name__ == "__main__":
    main()
