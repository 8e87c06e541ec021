"""What each kind of job runs.

A handler is a plain function of (project, progress, **payload) that returns a result for JSON, or None.
It may be run again after a crash, so it must be idempotent. It is named rather than imported, so that a
runner loads only what it uses.
"""

from dataclasses import dataclass
from typing import Literal, get_args

# Celery workers take from these in turn, so a long line in one never holds up another.
Queue = Literal["routine", "webhooks", "bulk", "training"]
QUEUES: tuple[Queue, ...] = get_args(Queue)


@dataclass(frozen=True)
class Handler:
    function: str
    queue: Queue = "bulk"
    attempts: int = 5

    @property
    def isolated(self) -> bool:
        """Runs in a process of its own, which may use every core and gives its memory back."""
        return self.queue == "training"


HANDLERS = {
    "monitor": Handler("doctriage.oversight.monitoring:monitor", "routine", attempts=1),
    "train": Handler("doctriage.learning.retraining:retrain", "training", attempts=3),
    "decide_again": Handler("doctriage.classifying:decide_again"),
    "apply_import": Handler("doctriage.exchange.importing:apply_import", attempts=20),
    "import_upload": Handler("doctriage.exchange.uploading:import_upload"),
    "split_bulk": Handler("doctriage.exchange.bulk:split_bulk"),
    "classify_chunk": Handler("doctriage.exchange.bulk:classify_chunk"),
    "dispatch_webhooks": Handler("doctriage.exchange.webhooks:dispatch", "routine", attempts=1),
    "send_webhook": Handler("doctriage.exchange.webhooks:send", "webhooks", attempts=14),
    "backtest": Handler("doctriage.rulebook.backtesting:backtest_job", "routine", attempts=2),
    "tidy": Handler("doctriage.exchange.deleting:tidy", attempts=1),
    "index_search": Handler("doctriage.search.indexing:catch_up", attempts=1),
    "purge_search": Handler("doctriage.search.indexing:purge", attempts=1),
    "learn_ranking": Handler("doctriage.search.relevance:learn", "training", attempts=2),
}
