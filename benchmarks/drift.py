"""The promise: `doctriage replay` on streams that drift, or whose reviewers err or come late.

python -m benchmarks.drift [STREAM …] [--seeds 5]
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from random import Random
from statistics import mean

from benchmarks import corpora, report
from doctriage import readers
from doctriage.simulation.replays import Plan, replay
from doctriage.simulation.results import Replay
from doctriage_models import no_progress

# Steering's constants were chosen on the seeds below this one.
FIRST_SEED = 5
# A stream with no dates comes in a day or so, and retrains by the number of new labels alone.
UNDATED = {"retrain.schedule": "off"}
# Steering must then hold the target by itself.
NO_RETRAINING = UNDATED | {"retrain.after_labels": "off"}
BANKING = Plan(train_share=5000 / 13_000, periods=4, settings=UNDATED)
TICKETS = Plan(settings={"target_accuracy": "0.9"})
STREAMS = {
    "banking77": BANKING,
    "banking77-erring": replace(BANKING, reviewer_error=0.07),
    "banking77-alone": replace(BANKING, reviewer_error=0.07, reviewers=1),
    "tickets": TICKETS,
    "tickets-late": replace(TICKETS, delay=1),
    "tickets-dates": replace(TICKETS, real_dates=True),
    "20newsgroups": Plan(train_share=11_314 / 18_846, periods=4, settings=NO_RETRAINING),
    "thucnews-weak": Plan(train_share=0.1, periods=4, settings=NO_RETRAINING),
}


def documents(corpus: str, seed: int) -> list[readers.Row]:
    def read(part: str) -> list[readers.Row]:
        rows = list(readers.read(corpora.path(f"{corpus}/{part}")))
        return rows if part == "all" else Random(seed).sample(rows, len(rows))

    match corpus:
        case "tickets":
            return read("all")
        case "banking77":
            return Random(seed).sample(read("train") + read("test"), 13_000)
        case "thucnews":
            return read("train")
    return read("train") + read("test")


def play(name: str, seed: int) -> Replay:
    # One run to a core.
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    result = replay(
        documents(name.partition("-")[0], seed), replace(STREAMS[name], seed=seed), no_progress
    ).first
    report.note(f"{name}, seed {seed}: {' '.join(map(report.percent, figures(result).values()))}")
    return result


def figures(result: Replay) -> dict[str, float | None]:
    """Where nothing was accepted, no share of it is right."""
    return {
        "Right": result.steered.right,
        "Worst period": min(p.steered.right for p in result.periods if p.steered.right is not None),
        "Accepted": result.steered.accepted,
        "Answers": result.answers / sum(period.documents for period in result.periods),
        **{state.title(): result.promise.get(state, 0) for state in ("kept", "broken", "unverified")},
        "Frozen: right": result.frozen.right,
        "Frozen: accepted": result.frozen.accepted,
        "Fixed t: right": result.fixed.right,
        "Fixed t: accepted": result.fixed.accepted,
        "Hindsight: accepted": result.hindsight or 0,
    }


def summary(column: str, by_seed: list[float | None]) -> str:
    if not (values := [value for value in by_seed if value is not None]):
        return "nothing accepted"
    worst = max if column in ("Answers", "Broken", "Unverified") else min
    seeds = f", {len(values)} of {len(by_seed)} seeds" if len(values) < len(by_seed) else ""
    return f"{report.percent(mean(values))} ({report.percent(worst(values))}{seeds})"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("streams", nargs="*", default=list(STREAMS))
    parser.add_argument("--seeds", type=int, default=5)
    asked = parser.parse_args()
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        started = {
            name: [pool.submit(play, name, seed) for seed in range(FIRST_SEED, FIRST_SEED + asked.seeds)]
            for name in asked.streams
        }
        results = {name: [figures(run.result()) for run in runs] for name, runs in started.items()}
    columns = list(results[asked.streams[0]][0])
    rows = [
        [name, *(summary(c, [run[c] for run in runs]) for c in columns)] for name, runs in results.items()
    ]
    report.table("In percent: the mean of the seeds, and the worst in brackets", ["Stream", *columns], rows)


if __name__ == "__main__":
    main()
