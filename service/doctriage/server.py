"""gunicorn around the app, and the children that work beside it."""

import gc
import logging
import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.glogging import Logger

from doctriage.app import create_app
from doctriage.deployment import Deployment
from doctriage.errors import InvalidInputError
from doctriage.operations import logs, readiness
from doctriage.operations.children import Supervised
from doctriage.operations.metrics import RequestCounts
from doctriage.service import Service

log = logging.getLogger(__name__)

OPTIONS = {
    "worker_class": "doctriage.operations.turns.TurnTakingWorker",
    "threads": 8,
    "backlog": 2048,
    # A worker is silent while it loads its models.
    "timeout": 300,
    "graceful_timeout": 25,
    # Longer than proxies keep a connection idle, so that they never reuse one as it closes.
    "keepalive": 75,
    "limit_request_line": 8190,
    "forwarder_headers": "",
    "control_socket_disable": True,
}


def serve(
    deployment: Deployment,
    host: str,
    port: int,
    workers: int,
    ready: Callable[[], None],
    beside: Sequence[Sequence[str]] = (),
) -> None:
    """Serve until stopped. Each of `beside` is a function and its arguments, as `children.start` takes."""
    logs.configure()
    listener = _listen(host, port)
    service = Service(replace(deployment, hosts=(*deployment.hosts, host)))
    # A reload starts the new workers before it stops the old.
    counts = RequestCounts(writers=2 * workers)
    # Made before the fork, so that a worker can be replaced while the database is away.
    app = create_app(service, counts)
    service.close()

    def assign_row(master: Arbiter, worker: Any) -> None:
        taken = {other.row for other in master.WORKERS.values()}
        worker.row = min(set(range(counts.writers)) - taken, default=0)

    def warm_up(worker: Any) -> None:
        counts.write_as(worker.row)
        try:
            readiness.check(service)
        except Exception:
            log.exception("a worker starts without its models")
        # What is loaded by now lives for good, and collecting it would stall a request now and then.
        gc.freeze()

    hooks = {"when_ready": lambda _: ready(), "pre_fork": assign_row, "post_worker_init": warm_up}
    options = {"bind": f"fd://{listener.detach()}", "workers": workers, "logger_class": _Logger}
    tasks = [*beside] if deployment.redis_url else [*beside, ["doctriage.jobs.embedded:serve_jobs"]]
    children = [Supervised(deployment, task) for task in tasks]
    _Master(_Application(app, OPTIONS | options | hooks), children).run()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such host"
        raise InvalidInputError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from None


class _Application(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, options: dict[str, Any]) -> None:
        self._app, self._options = app, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app


class _Master(Arbiter):  # type: ignore[misc]
    """Tends the children from gunicorn's own loop, since a process that forks must have no other thread."""

    def __init__(self, application: _Application, children: Sequence[Supervised]) -> None:
        self._children = children
        super().__init__(application)

    def manage_workers(self) -> None:
        super().manage_workers()
        for child in self._children:
            # With no memory or process to spare, the next round tries again.
            with suppress(OSError):
                child.revive()

    def stop(self, graceful: bool = True) -> None:
        for child in self._children:
            child.stop()
        super().stop(graceful)


class _Logger(Logger):  # type: ignore[misc]
    def setup(self, cfg: object) -> None:
        self.error_log.propagate = True
