"""gunicorn's threaded worker, made to take turns at accepting connections.

Left alone, the first worker to wake accepts a client's whole pool, keeps it alive, and the rest stand idle.
"""

import mmap
import os
import socket
import time

from gunicorn.workers.gthread import ThreadWorker

_HEAD_START = 0.001
# Made before the fork, so all workers share it.
_accepted_last = memoryview(mmap.mmap(-1, 8)).cast("q")


class TurnTakingWorker(ThreadWorker):  # type: ignore[misc]
    def accept(self, listener: socket.socket) -> None:
        if _accepted_last[0] == os.getpid() and self.cfg.workers > 1:
            time.sleep(_HEAD_START)
        before = self.nr_conns
        super().accept(listener)
        if self.nr_conns > before:
            _accepted_last[0] = os.getpid()
