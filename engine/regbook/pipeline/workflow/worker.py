"""The process behind `Workers`: it reads a job a line, and answers each with its fault or an empty string."""

import gc
import json
import os
import signal
import threading
import traceback
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from regbook.errors import RegbookError
from regbook.pipeline.startup import start_quickly


def _listen(requests: SimpleQueue[str]) -> None:
    # Not sys.stdin: a process forked by the engine closes that, and would wait for ever on this thread's lock.
    for line in os.fdopen(os.dup(0)):
        requests.put(line)
    os._exit(
        0
    )  # Snakemake has ended or was killed: no job may outlive it and race with the next build


def _fault_of(job: str, arguments: dict[str, Any]) -> str:
    # Imported late, so that Ctrl-C during the imports ends the process without a traceback.
    from regbook.pipeline.project import Project
    from regbook.pipeline.workflow import jobs

    try:
        getattr(jobs, job)(Project(Path()), **arguments)
    except RegbookError as error:
        return str(error)
    except MemoryError:
        return "The job ran out of memory. Build again with fewer cores, or with more memory."
    except Exception as error:
        traceback.print_exc()
        return f"A fault in regbook itself: {type(error).__name__}: {error}"
    return ""


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    start_quickly()
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # so that nothing a library prints is taken for an answer
    requests: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    while True:
        print(json.dumps(_fault_of(*json.loads(requests.get()))), file=answers, flush=True)
        gc.collect()  # the next job should not pay for this one's data
        gc.freeze()


if __name__ == "__main__":
    serve()
