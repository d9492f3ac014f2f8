"""Runs each job in another process, and keeps that process for the next job.

Importing NumPy, SciPy and pandas takes longer than fitting a small study. Snakemake still decides
what runs when. `multiprocessing` is of no use here: its children would import Snakemake's script.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from queue import Empty, LifoQueue
from typing import Any

from regbook.errors import RegbookError, refusal
from regbook.pipeline.startup import start_quickly

Worker = subprocess.Popen[bytes]

_SECONDS_BETWEEN_LOOKS = 0.1
_WINDOWS_CTRL_C = 0xC000013A


class Workers:
    """As many processes as there have been jobs at one time."""

    def __init__(self) -> None:
        self.idle: LifoQueue[Worker] = LifoQueue()

    def call(self, job: str, *arguments: Any) -> None:
        """Run the function `job` of `jobs.py`, and raise its fault here."""
        request = pickle.dumps((job, arguments))
        try:
            worker = self.idle.get_nowait()
        except Empty:
            worker = _start()
        assert worker.stdin and worker.stdout
        try:
            pickle.dump(request, worker.stdin)
            worker.stdin.flush()
            fault = pickle.load(worker.stdout)
        except (OSError, EOFError):
            raise _stopped(worker.wait()) from None
        self.idle.put(worker)
        if fault:
            raise refusal(fault)


def _start() -> Worker:
    # -P keeps a project's own .py files from shadowing libraries.
    command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _stopped(status: int) -> RegbookError:
    if status in (-signal.SIGINT, -signal.SIGTERM, _WINDOWS_CTRL_C):
        return refusal("The job was interrupted.", "Build again to finish it.")
    cause = f"The job was stopped (exit status {status}), most often for lack of memory."
    return refusal(cause, "Build again with fewer cores, or with more memory.")


def serve(snakemake: int) -> None:
    """Be a worker of the process `snakemake`: answer each job with its fault, or with nothing.

    Standard input is read only between jobs. On Windows, a thread that waits on a pipe there can
    hang the loading of NumPy's libraries.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    start_quickly()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints is taken for an answer
    threading.Thread(target=_end_with, args=(snakemake,), daemon=True).start()
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            request = pickle.load(sys.stdin.buffer)
            pickle.dump(_fault_of(request), answers)
            answers.flush()
            gc.collect()  # the next job should not pay for this one's data
            gc.freeze()
    os._exit(0)


def _fault_of(request: bytes) -> str:
    from regbook.pipeline.workflow import jobs
    from regbook.pipeline.workflow.plan import message_of

    try:
        job, arguments = pickle.loads(request)
        getattr(jobs, job)(*arguments)
    except Exception as error:
        if not isinstance(error, RegbookError | MemoryError):
            traceback.print_exc()
        return message_of(error)
    return ""


def _end_with(snakemake: int) -> None:
    """No job may outlive a killed Snakemake, and then race with the next build."""
    if os.name == "nt":  # where an orphan keeps its parent's number
        import psutil

        with suppress(psutil.NoSuchProcess):
            psutil.Process(snakemake).wait()
    else:
        while os.getppid() == snakemake:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(1)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
