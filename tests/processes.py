"""Real servers for tests, on free loopback ports."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen
    log: Path


@contextmanager
def serving(deployment, *arguments, command="serve"):
    """`doctriage serve` on this deployment, with its output in `log`."""
    port = free_port()
    log = deployment.home.parent / f"serve-{port}.log"
    line = [sys.executable, "-m", "doctriage", command, "--port", str(port), *map(str, arguments)]
    with log.open("w") as output:
        process = subprocess.Popen(
            line, env=deployment.environment(), stdout=output, stderr=output, start_new_session=True
        )
    try:
        wait_for(lambda: is_listening(port) or process.poll() is not None, "the server")
        assert process.poll() is None, log.read_text()
        yield Server(f"http://127.0.0.1:{port}", process, log)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
