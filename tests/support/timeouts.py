"""No test may fail because the machine is busy.

A test waits for a condition, and gives up only after `WAIT_SECONDS`. Where it needs one of
the product's own timeouts to fire, it sets that long, and runs it out when the moment has come.
"""

import asyncio
import sys
from collections import defaultdict
from contextlib import suppress

WAIT_SECONDS = 60


class Timeouts:
    """Each `asyncio.timeout` in this process, by the module that set it."""

    def __init__(self, monkeypatch):
        self._set = defaultdict(list)
        real = asyncio.timeout

        def timeout(delay):
            self._set[sys._getframe(1).f_globals["__name__"]].append(made := real(delay))
            return made

        monkeypatch.setattr(asyncio, "timeout", timeout)

    def run_out(self, module):
        for each in self._set.pop(module.__name__):
            with suppress(RuntimeError):  # it is over
                each.reschedule(0)
