import signal

import pytest

from regbook.errors import RegbookError
from regbook.pipeline.workflow.workers import Workers


@pytest.mark.parametrize(
    ("stop", "cause"), [(signal.SIGKILL, "lack of memory"), (signal.SIGINT, "interrupted")]
)
def test_a_process_serves_the_next_job_and_a_stopped_one_gets_a_message(
    tmp_path, monkeypatch, stop, cause
):
    monkeypatch.chdir(tmp_path)
    workers = Workers()
    for _ in range(2):
        with pytest.raises(RegbookError, match=r"lost\.yaml"):
            workers.call("render", file="lost.yaml", key="")
    (worker,) = workers.idle.queue
    worker.send_signal(stop)
    with pytest.raises(RegbookError, match=cause):
        workers.call("render", file="lost.yaml", key="")
