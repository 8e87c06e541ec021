"""What each kind of job runs.

A handler is a plain function of (project, progress, **payload) that returns a result for JSON, or None.
It may be run again after a crash, so it must be idempotent. It is named rather than imported, so that a
runner loads only what it uses.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Handler:
    function: str
    attempts: int = 5
    # Runs in a process of its own, which may use every core and gives its memory back.
    isolated: bool = False


HANDLERS = {
    "monitor": Handler("doctriage.monitoring:monitor", attempts=1),
    "train": Handler("doctriage.retraining:retrain", attempts=3, isolated=True),
    "decide_again": Handler("doctriage.classifying:decide_again"),
    "apply_import": Handler("doctriage.importing:apply_import", attempts=20),
    "import_upload": Handler("doctriage.uploading:import_upload"),
    "split_bulk": Handler("doctriage.bulk:split_bulk"),
    "classify_chunk": Handler("doctriage.bulk:classify_chunk"),
    "dispatch_webhooks": Handler("doctriage.webhooks:dispatch", attempts=1),
    "send_webhook": Handler("doctriage.webhooks:send", attempts=14),
    "backtest": Handler("doctriage.backtesting:backtest_job", attempts=2),
    "tidy": Handler("doctriage.deleting:tidy", attempts=1),
}
