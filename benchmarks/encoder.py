"""What a sentence encoder adds, with all of a corpus and with ten documents a label."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from benchmarks import corpora
from benchmarks.report import note, table, timed
from doctriage_models import Example, TrainingOptions, evaluate
from doctriage_models.dataset import MemoryCache
from doctriage_models.training import train

FEW = 10
DRAWS = 3


def few_of_each(examples: Sequence[Example], seed: int) -> list[Example]:
    by_label = defaultdict(list)
    for i in np.random.default_rng(seed).permutation(len(examples)):
        by_label[examples[i].labels].append(examples[i])
    return [each for group in by_label.values() for each in group[:FEW]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["banking77", "reuters90"])
    parser.add_argument("--encoder", default="Xenova/all-MiniLM-L6-v2")
    parser.add_argument("--limit", type=int, help="documents to take from each file")
    arguments = parser.parse_args()
    rows, cache = [], MemoryCache()
    for corpus in arguments.corpora:
        training, test = (corpora.examples(f"{corpus}/{part}", arguments.limit) for part in ("train", "test"))
        mode, truth = corpora.mode(training), [each.labels for each in test]
        sizes = {"all": [training]}
        if mode == "single":
            sizes[f"{FEW} a label, mean of {DRAWS} draws"] = [
                few_of_each(training, seed) for seed in range(DRAWS)
            ]
        for size, draws in sizes.items():
            for encoder in (None, arguments.encoder):
                note(f"{corpus}, {size}, encoder {encoder}")
                results = []
                for draw in draws:
                    model = train(draw, TrainingOptions(mode, encoder=encoder), vectors=cache).model
                    scores, seconds = timed(partial(model.score, test))
                    result = evaluate(scores, truth)
                    results.append((result.accuracy, result.micro.f1, result.macro.f1, len(test) / seconds))
                *shares, speed = np.mean(results, axis=0).tolist()
                rows.append(
                    (corpus, size, encoder or "none", *(f"{100 * share:.2f}" for share in shares), speed)
                )
    header = ("Corpus", "Documents", "Encoder", "Exactly right", "Micro F1", "Macro F1", "Documents/s")
    table("Sentence encoder", header, rows)


if __name__ == "__main__":
    main()
