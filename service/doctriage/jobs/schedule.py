"""Queues the routine jobs. Any number of processes may tick, and each job is still queued once."""

from collections.abc import Callable
from datetime import timedelta

from doctriage import store
from doctriage.service import Service
from doctriage.store import Transaction


def _always(tx: Transaction) -> bool:
    return True


# For each kind: how often at most, and whether there is anything for it to do.
ROUTINE: dict[str, tuple[timedelta, Callable[[Transaction], bool]]] = {
    "monitor": (timedelta(seconds=5), _always),
    "dispatch_webhooks": (timedelta(seconds=1), store.webhooks.pending),
    "tidy": (timedelta(minutes=10), _always),
}


def tick(service: Service) -> None:
    for project in service.project_names():
        for kind, (interval, is_needed) in ROUTINE.items():
            with service.read(project) as tx:
                last = next(iter(store.jobs.latest(tx, [kind])), None)
                rested = last is None or (last.finished_at and tx.now - last.finished_at >= interval)
                if not (rested and is_needed(tx)):
                    continue
            with service.write(project) as tx:
                store.jobs.forget(tx, tx.now, [kind])
                store.jobs.enqueue(tx, kind, key=kind)
