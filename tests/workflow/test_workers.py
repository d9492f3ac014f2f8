"""The processes that do Snakemake's jobs."""

import pickle
import signal
from pathlib import Path

import pytest

from regbook.errors import RegbookError
from regbook.pipeline.project import Project
from regbook.pipeline.workflow.workers import Workers
from regbook.spec.load import load_spec
from workflow.projects import posix_only, write


def fit_part(workers, file):
    workers.call("estimate_part", Project(Path()), Path(file), 1, 2, 1, Path("part"))


@posix_only
@pytest.mark.parametrize(("stop", "cause"), [("SIGKILL", "memory"), ("SIGINT", "interrupted")])
def test_a_process_serves_the_next_job_and_a_stopped_one_gets_a_message(stop, cause):
    workers = Workers()
    for _ in range(2):
        with pytest.raises(RegbookError, match=r"lost\.yaml"):
            fit_part(workers, "lost.yaml")
    (worker,) = workers.idle.queue
    worker.send_signal(getattr(signal, stop))
    worker.wait()
    with pytest.raises(RegbookError, match=cause):
        fit_part(workers, "lost.yaml")


def test_no_thread_waits_on_input_while_numpy_loads(tmp_path, monkeypatch):
    """On Windows that can hang. Here the only other thread must be the one that sleeps."""
    hook = """
import sys, threading

def note_threads(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        frames = sys._current_frames()
        del frames[threading.get_ident()]
        with open("threads.txt", "w") as file:
            for frame in frames.values():
                names = []
                while frame:
                    names, frame = [*names, frame.f_code.co_name], frame.f_back
                print(names[names.index("run") - 1], file=file)

sys.addaudithook(note_threads)
"""
    monkeypatch.setenv("PYTHONPATH", str(write(tmp_path / "site/sitecustomize.py", hook).parent))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RegbookError, match=r"lost\.yaml"):
        fit_part(Workers(), "lost.yaml")
    assert (tmp_path / "threads.txt").read_text().split() == ["_end_with"]


def test_a_spec_with_every_key_reaches_a_worker_whole():
    checkout = Path(__file__).parents[2]
    files = [*checkout.glob("specs/*.yaml"), checkout / "tests/spec/every_key.yaml"]
    for spec in map(load_spec, files):
        assert pickle.loads(pickle.dumps(spec)) == spec
