"""Stops the work on a document that takes too long."""

import time

from doctriage_rules import limits

_STEPS_BETWEEN_LOOKS = 20_000


class OverBudget(Exception):
    pass


class Budget:
    """Counts rough steps, and looks at the clock so seldom that an ordinary document never does."""

    def __init__(self) -> None:
        self._steps = 0
        self._deadline: float | None = None

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _STEPS_BETWEEN_LOOKS:
            self._steps = 0
            # This thread's processor time, so that a busy machine changes no result.
            now = time.thread_time()
            if self._deadline is None:
                self._deadline = now + limits.MAX_SECONDS
            elif now > self._deadline:
                raise OverBudget
