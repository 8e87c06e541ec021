"""What ten times the rows costs the real `import` and `classify` commands, in time and peak memory."""

import argparse
import csv
import os
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import corpora, report

MOST_TIME, MOST_MEMORY = 12, 2
_TRAINING_ROWS = 500


def write_table(path: Path, rows: int) -> Path:
    """Reuters stories, repeated under new ids as often as it takes."""
    stories = (story for story in corpora.rows("reuters/train") if story["text"].strip())
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "title", "text", "labels"])
        for number, story in enumerate(islice(cycle(islice(stories, 1000)), rows)):
            table.writerow([number, story.get("title"), story["text"], ";".join(story["labels"])])
    return path


def run(home: Path, *arguments: object) -> tuple[float, float]:
    """The command's seconds by the clock, and its peak memory in MB."""
    command = [sys.executable, "-m", "doctriage", "--home", str(home), *map(str, arguments)]
    environment = os.environ | {"DOCTRIAGE_DATABASE_URL": "", "DOCTRIAGE_REDIS_URL": ""}

    def peak() -> float:
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as child:
            messages = child.stderr.read() if child.stderr else ""
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit(f"{' '.join(command)} failed:\n{messages}")
        return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

    memory, seconds = report.timed(peak)
    return seconds, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5000, help="The smaller size.")
    sizes = [rows := parser.parse_args().rows, 10 * rows]
    with TemporaryDirectory(prefix="doctriage-") as scratch:
        folder = Path(scratch)
        small, large = (write_table(folder / f"{size}.csv", size) for size in sizes)
        trained = folder / "trained"
        report.note("Training")
        run(trained, "import", write_table(folder / "train.csv", _TRAINING_ROWS))
        run(trained, "train")
        # The first run compiles the scoring loops, which would flatter the ratio.
        run(trained, "classify", folder / "train.csv")
        report.note("Measuring")
        measured = {
            "import": [run(folder / file.stem, "import", file) for file in (small, large)],
            "classify": [run(trained, "classify", file) for file in (small, large)],
        }
    lines = [
        (name, s, big_s, big_s / s, mb, big_mb, big_mb / mb)
        for name, ((s, mb), (big_s, big_mb)) in measured.items()
    ]
    header = [
        "Command",
        *(f"Seconds, {n:,}" for n in sizes),
        "Ratio",
        *(f"MB, {n:,}" for n in sizes),
        "Ratio",
    ]
    report.table("Ten times the rows of a CSV file, start-up included", header, lines)
    if any(line[3] > MOST_TIME or line[6] >= MOST_MEMORY for line in lines):
        raise SystemExit(
            f"Ten times the rows must cost at most {MOST_TIME} times the time and under twice the memory."
        )


if __name__ == "__main__":
    main()
