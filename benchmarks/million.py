"""Whether classify, claim and the dashboard slow down as decisions pile up.

python -m benchmarks.million
"""

import argparse
import time
from collections.abc import Callable
from itertools import count, cycle
from statistics import median
from typing import Any

from flask.testing import FlaskClient
from sqlalchemy import text

from benchmarks import report, stage
from doctriage import accounts, classifying, store
from doctriage.app import create_app
from doctriage.documents import Document
from doctriage.oversight import monitoring
from doctriage.project import Project
from doctriage_models import no_progress

SEED, REPEATS = 1000, 60
_ROWS_A_COPY = 50_000
# Copies keep their decisions but only the start of their text, so that a million fit in a short run.
_KEPT = 120

_SHIFT = "n * 100000"
_COPIES = {
    "documents": {
        "pk": f"pk + {_SHIFT}",
        "id": "n || '/' || id",
        "fingerprint": "fingerprint || n",
        "text": f"substr(text, 1, {_KEPT})",
    },
    "decisions": {"pk": f"pk + {_SHIFT}", "document": f"document + {_SHIFT}"},
    "queue": {"pk": f"pk + {_SHIFT}", "document": f"document + {_SHIFT}", "fingerprint": "fingerprint || n"},
    "events": {"cursor": f"cursor + {_SHIFT}", "id": "n || '/' || id"},
}


def fill(project: Project, seeds: dict[str, tuple[int, int]], copies: range) -> None:
    """Copy real rows by SQL. Nobody reviews them, so the queue grows in step with the documents."""
    step = _ROWS_A_COPY // SEED
    for first in copies[::step]:
        listed = ", ".join(f"({n})" for n in range(first, min(first + step, copies.stop)))
        numbers = f"WITH copies (n) AS (VALUES {listed})"
        with project.write() as tx:
            for name, changed in _COPIES.items():
                columns = store.tables.metadata.tables[name].columns.keys()
                key, (low, high) = next(iter(changed)), seeds[name]
                values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
                rows = (
                    f"SELECT {values} FROM copies CROSS JOIN {name} WHERE {key} > {low} AND {key} <= {high}"
                )
                tx.run(text(f"INSERT INTO {name} ({', '.join(columns)}) {numbers} {rows}"))
    with project.write() as tx:
        last, waiting = highest_keys(tx), tx.run(text("SELECT count(*) FROM queue")).scalar()
        store.projects.update(tx, cursor=last["events"], tallied=last["decisions"], waiting=waiting)
        if not project.service.database.is_sqlite:
            for name in ("documents", "decisions", "queue"):
                store.backup.resume_serial(
                    tx.connection, {"table": name, "serial": {"column": "pk", "last": last[name]}}
                )
            # What autovacuum would have done by now. SQLite gets no such help.
            tx.run(text("ANALYZE"))


def highest_keys(tx: store.Transaction) -> dict[str, int]:
    return {
        name: tx.run(text(f"SELECT max({next(iter(changed))}) FROM {name}")).scalar() or 0
        for name, changed in _COPIES.items()
    }


def requests_of(client: FlaskClient, key: str) -> dict[str, Callable[[], Any]]:
    api, headers = "/api/v1/projects/default", {"Authorization": f"Bearer {key}"}
    stories = ({"id": f"timed-{number}", **story} for number, story in zip(count(), cycle(stage.stories())))
    return {
        "Classify": lambda: client.post(f"{api}/classify", json=next(stories), headers=headers),
        "Claim": lambda: client.post(f"{api}/reviews/claim", headers=headers),
        "Dashboard": lambda: client.get("/projects/default/"),
    }


def median_ms(request: Callable[[], Any]) -> float:
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        assert request().status_code == 200
        times.append(1000 * (time.perf_counter() - started))
    return median(times)


def measure(engine: str, most: int) -> None:
    with stage.empty(engine) as deployment, stage.trained(deployment, stage.reuters(1500)) as (project, key):
        with project.read() as tx:
            before = highest_keys(tx)
        seeds = [Document.create(**story, id=f"seed-{n}") for n, story in enumerate(stage.stories()[:SEED])]
        classifying.classify(project, seeds)
        monitoring.monitor(project, no_progress)
        with project.read() as tx:
            spans = {name: (before[name], last) for name, last in highest_keys(tx).items()}

        client = create_app(project.service).test_client()
        client.get(accounts.sign_in_link(project.service, "benchmark"))
        requests, sizes, times = requests_of(client, key), (most // 10, most), []
        for done, size in zip((SEED, sizes[0]), sizes, strict=True):
            report.note(f"Filling {engine} to {size:,} decisions")
            fill(project, spans, range(done // SEED, size // SEED))
            times.append([median_ms(request) for request in requests.values()])
    report.table(
        f"Growth on {engine}: median ms",
        ["Request", *(f"{size:,} decisions" for size in sizes), "Ratio"],
        [[name, few, many, many / few] for name, few, many in zip(requests, *times, strict=True)],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=1_000_000)
    parser.add_argument("--engine", choices=stage.ENGINES, default="SQLite")
    arguments = parser.parse_args()
    measure(arguments.engine, arguments.decisions)


if __name__ == "__main__":
    main()
