"""kill -9 each part in turn under steady traffic, and check that nothing is lost or done twice.

python -m benchmarks.faults
"""

import os
import signal
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import report, stage
from benchmarks.traffic import REFUSED, Client, Traffic, discrepancies, misheard
from doctriage import store
from doctriage.admin import configuration
from doctriage.domain.roles import OPERATOR
from doctriage.readers import Row
from doctriage.runtime.deployment import Deployment
from doctriage.snapshot.project import Project
from doctriage.store.jobs import Job
from doctriage.training import retraining
from tests import processes, stack
from tests.processes import Process, wait_for

_KINDS = ("train", "decide_again", "split_bulk", "classify_chunk")


@dataclass(frozen=True)
class Load:
    training: Sequence[Row]
    bulk_size: int
    # How many requests are answered before, during and after each outage.
    requests: int


@dataclass(frozen=True)
class Phase:
    fault: str
    statuses: Counter[int]
    slowest_503: float | None


class Run:
    def __init__(self, project: Project, client: Client, load: Load) -> None:
        # The reviewer here always gives one label, so steering would soon accept nothing, and idle the feed.
        configuration.configure(project, OPERATOR, {"threshold": "1"})
        self._project, self._client, self._load = project, client, load
        self._texts = [row.document.text for row in load.training]
        self._bulks: dict[str, list[str]] = {}
        self.traffic = Traffic(client, self._texts, next(iter(project.scheme.labels)))
        self.phases: list[Phase] = []
        self.jobs: list[Job] = []
        self.problems: list[str] = []

    @contextmanager
    def phase(self, fault: str) -> Iterator[None]:
        report.note(f"Killing {fault}")
        first = len(self.traffic.answers)
        yield
        before = len(self.traffic.documents)
        wait_for(lambda: len(self.traffic.documents) > before + self._load.requests, f"traffic after {fault}")
        answers = self.traffic.answers[first:]
        slowest = max((answer.seconds for answer in answers if answer.status == 503), default=None)
        self.phases.append(Phase(fault, Counter(answer.status for answer in answers), slowest))

    def outage(self, victim: Process) -> None:
        victim.kill()
        before = len(self.traffic.answers)
        wait_for(lambda: len(self.traffic.answers) > before + self._load.requests, "traffic in the outage")
        victim.start()

    def start_training(self) -> None:
        """Returns once the run has reported progress."""
        retraining.request(self._project, OPERATOR, force=True)
        wait_for(lambda: any(job.progress for job in self._running("train")), "training to get going")

    def start_bulk(self) -> None:
        ids = [f"bulk{len(self._bulks)}-{number}" for number in range(self._load.bulk_size)]
        rows = [
            {"id": id, "title": id, "text": self._texts[n % len(self._texts)]} for n, id in enumerate(ids)
        ]
        self._bulks[self._client.start_bulk(rows)] = ids

    def wait_for_a_chunk(self) -> None:
        wait_for(lambda: self._running("classify_chunk"), "the bulk job to get going")

    def wait_for_jobs(self) -> None:
        wait_for(lambda: all(job.finished_at for job in self._jobs(_KINDS)), "every job to finish", 300)

    def check(self) -> None:
        self.jobs = self._jobs(_KINDS)
        self.problems = [
            f"job {job.pk} ({job.kind}) is {job.state}" for job in self.jobs if job.state != "done"
        ]
        for path, ids in self._bulks.items():
            if len(self._client.call("GET", f"{path}/results").data.splitlines()) != len(ids):
                self.problems.append(f"{path} lacks results")
        self.problems += discrepancies(self._project, self.documents, self.traffic.reviews)
        self.traffic.hear_the_rest()
        self.problems += misheard(self._project, self.traffic.heard)

    @property
    def documents(self) -> list[str]:
        return [*self.traffic.documents, *(id for ids in self._bulks.values() for id in ids)]

    def _running(self, kind: str) -> list[Job]:
        return [job for job in self._jobs([kind]) if job.state == "running"]

    def _jobs(self, kinds: Sequence[str]) -> list[Job]:
        with self._project.read() as tx:
            return store.jobs.latest(tx, kinds, 10_000)


def on_the_stack(folder: Path, load: Load, postgresql: processes.PostgreSQL, redis: processes.Redis) -> Run:
    deployment = Deployment(folder / "home", postgresql.url(), redis.url)
    with (
        stage.trained(deployment, load.training) as (project, key),
        stack.composed(deployment) as composed,
        closing(Client(composed.url, key)) as client,
    ):
        run, parts = Run(project, client, load), composed.processes
        with run.traffic.flowing():
            with run.phase("nothing"):
                pass
            with run.phase("a web worker"):
                os.kill(processes.descendants(parts["web"].process.pid)[0], signal.SIGKILL)
            with run.phase("a Celery worker, mid-training"):
                run.start_training()
                run.outage(parts["trainer"])
            with run.phase("a Celery worker, mid-bulk"):
                run.start_bulk()
                run.wait_for_a_chunk()
                run.outage(parts["worker"])
            with run.phase("beat"):
                run.outage(parts["beat"])
            with run.phase("Redis, with jobs in it"):
                run.start_bulk()
                run.wait_for_a_chunk()
                run.outage(redis)
            with run.phase("PostgreSQL"):
                run.outage(postgresql)
        run.wait_for_jobs()
        run.check()
    return run


def on_one_server(folder: Path, load: Load) -> Run:
    deployment, port = Deployment(folder / "home"), processes.free_port()
    with (
        stage.trained(deployment, load.training) as (project, key),
        processes.doctriage(deployment, "serve", "--port", port, port=port) as server,
        closing(Client(f"http://127.0.0.1:{port}", key)) as client,
    ):
        run = Run(project, client, load)
        with run.traffic.flowing():
            with run.phase("nothing"):
                pass
            with run.phase("the embedded server, mid-bulk"):
                run.start_bulk()
                run.wait_for_a_chunk()
                run.outage(server)
        run.wait_for_jobs()
        run.check()
    return run


def show(title: str, run: Run) -> None:
    def row(phase: Phase) -> list[object]:
        fine, away, refused = (
            phase.statuses[200] + phase.statuses[204],
            phase.statuses[503],
            phase.statuses[REFUSED],
        )
        other = phase.statuses.total() - fine - away - refused
        return [phase.fault, fine, away, refused, other, phase.slowest_503 and 1000 * phase.slowest_503]

    header = ["Killed", "2xx", "503", "No connection", "Other", "Slowest 503, ms"]
    report.table(title, header, map(row, run.phases))
    again = sum(job.attempts > 1 for job in run.jobs)
    report.table(
        f"{title}: afterwards",
        [
            "Documents acknowledged",
            "Reviews acknowledged",
            "Events heard",
            "Jobs",
            "Of them run again",
            "Lost, doubled or unfinished",
        ],
        [
            [
                *map(len, (run.documents, run.traffic.reviews, run.traffic.heard, run.jobs)),
                again,
                len(run.problems),
            ]
        ],
    )


def main() -> None:
    load = Load(stage.reuters(1000), bulk_size=4000, requests=100)
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        with processes.PostgreSQL(durable=True) as postgresql, processes.Redis(Path(one)) as redis:
            runs = {
                "Faults on PostgreSQL, Redis and Celery": on_the_stack(Path(one), load, postgresql, redis)
            }
        runs["Faults on SQLite"] = on_one_server(Path(other), load)
    for title, run in runs.items():
        show(title, run)
    if problems := [problem for run in runs.values() for problem in run.problems]:
        raise SystemExit("\n".join(problems[:20]))


if __name__ == "__main__":
    main()
