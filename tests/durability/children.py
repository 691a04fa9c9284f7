"""Forked children, for what could kill a process or must not touch this one."""

import os
import pickle
import signal
import traceback

import numpy as np


class Child:
    """Calls `work` in a child. Polars is not safe there."""

    def __init__(self, work, *args, seconds=60):
        self._answer, writing = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(seconds)
                try:
                    outcome = True, work(*args)
                except BaseException:
                    outcome = False, traceback.format_exc()
                with open(writing, "wb") as pipe:
                    pickle.dump(outcome, pipe)
            finally:
                os._exit(0)
        os.close(writing)

    def result(self):
        with open(self._answer, "rb") as pipe:
            answer = pipe.read()
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        assert status == 0, f"the child died of {signal.Signals(-status).name}"
        went_well, value = pickle.loads(answer)
        assert went_well, value
        return value

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self._answer)


def in_child(work, *args, **keywords):
    return Child(work, *args, **keywords).result()


def points(n, seed=0, dim=3):
    return np.random.default_rng(seed).normal(size=(n, dim))


def contents(store):
    """Every id with its point, oldest first."""
    return [
        pair
        for block in store.blocks()
        for pair in zip(block.ids.tolist(), block.points.tolist(), strict=True)
    ]


def leave_log(store):
    """Close with no checkpoint."""
    store.hurry()
    store.close()
