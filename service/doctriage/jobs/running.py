"""Running one job from the table: its lease, progress, retries and end."""

import logging
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pkgutil import resolve_name
from threading import Event, Thread
from typing import Any

from doctriage import store
from doctriage.deployment import Deployment
from doctriage.errors import DoctriageError, UnavailableError
from doctriage.jobs.handlers import HANDLERS
from doctriage.service import Service
from doctriage.store.jobs import Job
from doctriage_models import Progress

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=20)
_LONGEST_WAIT = timedelta(hours=6)
_REPORT_EVERY = 0.5


class _LostError(Exception):
    """The job was cancelled, or another runner has taken it over."""


def run(service: Service, pk: int, *, watch: Progress | None = None) -> bool:
    """Run a job if it is due and nobody else has. With `watch`, it runs in this process whatever its kind."""
    with service.write() as tx:
        job = store.jobs.claim(tx.connection, pk, tx.now, tx.now + LEASE)
    if job is None:
        return False
    if job.attempts > HANDLERS[job.kind].attempts:
        _retry_or_fail(service, job, job.error or "Its process died on every attempt. Check the memory.")
    elif HANDLERS[job.kind].isolated and not watch:
        command = [sys.executable, "-m", __name__, str(job.project), str(job.pk)]
        if code := subprocess.run(command, env=service.deployment.environment(), check=False).returncode:
            _retry_or_fail(service, job, f"Its process died with status {code}. Check the memory.")
    else:
        _perform(service, job, watch)
    return True


def run_due(service: Service) -> None:
    """Run jobs here, one after another, until none is due."""
    while due := due_jobs(service):
        for job in due:
            run(service, job.pk, watch=lambda *_: None)


def due_jobs(service: Service) -> list[Job]:
    with service.read() as tx:
        return store.jobs.due(tx.connection, tx.now)


def _perform(service: Service, job: Job, watch: Progress | None) -> None:
    reported = 0.0

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal reported
        if watch:
            watch(stage, done, total)
        if time.monotonic() - reported > _REPORT_EVERY:
            reported = time.monotonic()
            if not _update(service, job, progress={"stage": stage, "done": done, "total": total}):
                raise _LostError

    try:
        with _lease_renewed(service, job):
            project = service.project(service.project_names().get(job.project, ""))
            result = resolve_name(HANDLERS[job.kind].function)(project, progress, **job.payload)
    except _LostError:
        log.info("job %s (%s) was cancelled or taken over", job.pk, job.kind)
    except KeyboardInterrupt:
        _update(service, job, state="cancelled", finished_at=service.now())
        raise
    except UnavailableError as error:
        _retry_or_fail(service, job, str(error))
    except DoctriageError as error:
        _update(service, job, state="failed", error=str(error), finished_at=service.now())
    except Exception as error:
        log.exception("job %s (%s) failed", job.pk, job.kind)
        _retry_or_fail(service, job, f"Unexpected {type(error).__name__}. The server's log has the details.")
    else:
        _update(service, job, state="done", result=result, error=None, finished_at=service.now())


def _retry_or_fail(service: Service, job: Job, error: str) -> None:
    if job.attempts >= HANDLERS[job.kind].attempts:
        _update(service, job, state="failed", error=error, finished_at=service.now())
    else:
        wait = min(timedelta(seconds=3 ** (job.attempts - 1)), _LONGEST_WAIT)
        _update(service, job, state="queued", error=error, due_at=service.now() + wait)


def _update(service: Service, job: Job, **values: Any) -> bool:
    with service.write() as tx:
        return store.jobs.update(tx.connection, job, **values)


@contextmanager
def _lease_renewed(service: Service, job: Job) -> Iterator[None]:
    finished = Event()

    def renew() -> None:
        while not finished.wait(LEASE.total_seconds() / 4):
            with suppress(UnavailableError):
                _update(service, job, due_at=service.now() + LEASE)

    Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def _main(project: str, pk: str) -> None:
    """The process of an isolated job, which its parent has claimed."""
    service = Service(Deployment.from_environment())
    with service.read(int(project)) as tx:
        job = store.jobs.get(tx, int(pk))
    with suppress(KeyboardInterrupt):
        _perform(service, job, None)


if __name__ == "__main__":
    _main(*sys.argv[1:])
