"""What the first release left unfinished: queued jobs, leases, and answers that know people by name."""

import gzip
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from celery import Celery

from doctriage import store
from doctriage.accounts import links, sessions
from doctriage.errors import ConflictError
from doctriage.jobs import runner
from doctriage.review import answers, claims, reopening
from doctriage.snapshot.service import Service
from doctriage.store.queue import Filter
from tests import processes
from tests.world import EVE

LONG_AGO = "2020-01-01 00:00:00.000000"
# Each kind of job, with its payload as that release wrote it.
JOBS = {
    "train": {"author": "(doctriage)"},
    "decide_again": {},
    "monitor": {},
    "apply_import": {"import_id": 1},
    "import_upload": {"upload_id": 1},
    "split_bulk": {"upload_id": 2},
    "classify_chunk": {"upload_id": 2, "start": 0, "stop": 250},
    "dispatch_webhooks": {},
    "send_webhook": {"webhook_id": 1, "message_id": "msg_1", "message": {"type": "ping", "data": {}}},
    "backtest": {"source": "rules:\n  - wheat -> grain\n"},
    "tidy": {},
    "index_search": {},
    "purge_search": {},
    "learn_ranking": {},
}


@pytest.fixture
def insert(deployment):
    """Adds a row to the released database, before any later code has opened it, and returns its key."""
    deployment.prepare().write_bytes(
        gzip.decompress((Path(__file__).parent / "1/doctriage.db.gz").read_bytes())
    )

    def insert(table, **row):
        values = [json.dumps(value) if isinstance(value, dict | list) else value for value in row.values()]
        with closing(sqlite3.connect(deployment.database_file)) as database, database:
            statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            return database.execute(statement, values).lastrowid

    return insert


def queue(insert, kind):
    times = {"created_at": LONG_AGO, "due_at": LONG_AGO}
    return insert("jobs", project=1, kind=kind, payload=JOBS[kind], state="queued", attempts=0, **times)


def job(service, pk):
    with service.read(1) as tx:
        return store.jobs.get(tx, pk)


def test_every_kind_of_queued_job_runs(insert, deployment, clock):
    for purpose, content in (
        ("import", b"text,label\nbarley harvest,grain\n"),
        ("classify", b"text\noil well\n"),
    ):
        options = {"read": {"format": "csv", "blank_means_none": False}, "skip_bad": False, "keep": True}
        row = {
            "name": "rows.csv",
            "author": "ann",
            "state": "reading",
            "has_file": 1,
            "total": 0,
            "decided": 0,
        }
        pk = insert(
            "uploads",
            project=1,
            purpose=purpose,
            options=options,
            jobs=[],
            summary=[],
            updated_at="2031-01-06 09:00:00.000000",
            **row,
        )
        insert("upload_pieces", upload=pk, position=0, content=content)
    jobs = {kind: queue(insert, kind) for kind in JOBS}

    with closing(Service(deployment, clock=clock)) as service:
        runner.run_due(service)
        failed = {
            kind: job(service, pk).error for kind, pk in jobs.items() if job(service, pk).state != "done"
        }
        with service.read(1) as tx:
            assert [(u.state, u.total) for u in store.uploads.in_state(tx, ["done"])] == [("done", 1)] * 2
    # Its webhook has gone, which it can tell only by reading its payload.
    assert {kind: error[:22] for kind, error in failed.items()} == {"send_webhook": "There is no webhook 1."}


def test_a_job_that_waits_in_redis_runs(insert, deployment, redis):
    pk = queue(insert, "backtest")
    with Celery(broker=redis.url, set_as_current=False) as released:
        released.conf.broker_transport_options = {"global_keyprefix": "doctriage:"}
        released.send_task("doctriage.run", [pk], queue="routine")

    # There is no beat, so only that message can tell the worker of the job.
    with (
        closing(Service(deployment)) as service,
        processes.doctriage(replace(deployment, redis_url=redis.url), "worker", "--concurrency", 1),
    ):
        processes.wait_for(lambda: job(service, pk).state == "done", "the job to run")


@pytest.mark.parametrize(("joined", "is_theirs"), [(LONG_AGO, True), ("2032-01-01 00:00:00.000000", False)])
def test_an_answer_belongs_to_whoever_had_the_name_at_the_time(insert, deployment, clock, joined, is_theirs):
    insert("users", key="ann", name="ann", admin=1, created_at=joined)
    with closing(Service(deployment, clock=clock)) as service:
        session = links.enter(service, links.sign_in_link(service, "ann").rpartition("/")[2])
        ann, project = sessions.person(service, session).actor_in("default"), service.project("default")
        if is_theirs:
            assert reopening.undo(project, ann, "mixed").document.id == "mixed"
        else:
            with pytest.raises(ConflictError, match="not your answer"):
                reopening.undo(project, ann, "mixed")


def test_what_people_have_answered_still_counts_in_the_live_record(insert, deployment):
    with closing(Service(deployment)) as service, service.project("default").read() as tx:
        assert [each.pk for each in store.live_record.sampled(tx, "review", 10, answered=True)] == [2]


def test_a_stored_project_keeps_its_audit_rate(insert, deployment):
    with closing(Service(deployment)) as service:
        assert [service.ensure_project(name).settings.audit_rate for name in ("default", "new")] == [
            0.05,
            None,
        ]


@pytest.mark.parametrize(
    ("kind", "reason", "note"),
    [
        ("flagged", "blind", "bob: Torn page"),
        ("reopened", "reopened", "Really?"),
        ("dispute", "dispute", "ann said jobs; bob said ship"),
        ("second", "blind", ""),
    ],
)
def test_what_waited_on_a_document_is_still_asked_and_outlasts_an_undo(
    insert, deployment, clock, kind, reason, note
):
    with closing(sqlite3.connect(deployment.database_file)) as database:
        [(pk, fingerprint)] = database.execute("SELECT pk, fingerprint FROM documents WHERE id = 'mixed'")
    of = {"project": 1, "document": pk, "fingerprint": fingerprint, "created_at": LONG_AGO}
    insert("queue", **of, kind=kind, blind=reason == "blind", reason=reason, tags="", rank=0, note=note)
    if kind == "dispute":
        said = {"labels": ["ship"], "source": "person", "author": "bob", "kind": "second", "standing": 0}
        insert("answers", **of, **said, revision=2)
    with closing(Service(deployment, clock=clock)) as service:
        project = service.project("default")
        task = claims.claim(project, EVE, Filter(reason="blind" if kind == "second" else kind))
        assert (task.document.id, task.note) == ("mixed", note)
        answers.answer(project, EVE, "mixed", ["jobs"], task.revision)
        again = reopening.undo(project, EVE, "mixed")
        assert (again.reason, again.note) == (task.reason, note)
