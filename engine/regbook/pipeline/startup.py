"""Settings for a process that is regbook's own. A user's Python session is left as it is."""

import atexit
import gc
import os


def start_quickly() -> None:
    """Call before NumPy is imported."""
    os.environ["OPENBLAS_NUM_THREADS"] = (
        "1"  # the engine brings its own threads, and idle ones spin
    )
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    end_quickly()


def end_quickly() -> None:
    """Spare Python's last walk over every imported object."""
    atexit.register(gc.freeze)
