"""gunicorn around the app and, without Redis, the job runner beside it."""

import subprocess
import sys
import time
from collections.abc import Callable
from threading import Thread
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication

from doctriage.app import create_app
from doctriage.deployment import Deployment
from doctriage.service import Service

THREADS = 8


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, deployment: Deployment, options: dict[str, Any]) -> None:
        self._deployment, self._options = deployment, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return create_app(Service(self._deployment))


def serve(deployment: Deployment, host: str, port: int, workers: int, ready: Callable[[], None]) -> None:
    def when_ready(_: object) -> None:
        if not deployment.redis_url:
            Thread(target=_keep_runner_alive, args=[deployment], daemon=True).start()
        ready()

    options = {
        "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
        "workers": workers,
        "threads": THREADS,
        "loglevel": "warning",
        "when_ready": when_ready,
    }
    _Server(deployment, options).run()


def _keep_runner_alive(deployment: Deployment) -> None:
    while True:
        subprocess.run(
            [sys.executable, "-m", "doctriage.jobs.embedded"], env=deployment.environment(), check=False
        )
        time.sleep(1)
