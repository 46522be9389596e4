"""Cancelling, and objects that go in mid-job."""

import asyncio
import gc
import itertools
import multiprocessing
import signal
import subprocess
import sys
import threading

import pinna
import pytest
from programs import PATIENCE_SECONDS, TINY
from test_recordings import BOOK, QUICK, samples_of

ENDLESS_JOB = f"""
import itertools, numpy, pinna
speech = numpy.fromfile({str(BOOK)!r}, numpy.int16, offset=44)
model = pinna.load({str(TINY)!r}, backend="cpu", precision="fast")
"""


def endless(closed):
    """Sets the event `closed` once nothing reads the audio any more."""
    try:
        yield from itertools.repeat(samples_of(BOOK))
    finally:
        closed.set()


def test_a_cancelled_job_keeps_its_results_so_far(model):
    job = model.start_transcription(endless(threading.Event()), **QUICK)
    with pytest.raises(pinna.CancelledError):
        for _ in job:
            job.cancel()
    assert "young man" in job.so_far.text


def test_cancelling_a_task_cancels_its_job(model):
    job = model.start_transcription(endless(threading.Event()), **QUICK)

    async def give_up():
        await asyncio.wait_for(job, 0.1)

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(give_up())
    with pytest.raises(pinna.CancelledError):
        job.result()


def test_ctrl_c_cancels_even_a_blocked_iterator_and_the_model_stays_usable():
    script = f"""{ENDLESS_JOB}
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
def blocks():
    yield speech
    threading.Event().wait(1)
    print(flush=True)
    threading.Event().wait()
try:
    model.transcribe(blocks())
except KeyboardInterrupt:
    print(model.transcribe(speech))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "young man" in process.communicate(timeout=PATIENCE_SECONDS)[0]


def test_the_interpreter_exits_quietly_in_mid_job():
    script = ENDLESS_JOB + "job = model.start_transcription(itertools.repeat(speech))\nstream = model.listen()"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=PATIENCE_SECONDS)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("is_closed", [False, True])
@pytest.mark.parametrize("order", list(itertools.permutations(["engine", "model", "jobs"])), ids="-".join)
def test_objects_can_go_in_any_order_in_mid_job(order, is_closed):
    closed = threading.Event()
    objects = {"engine": [pinna.Engine()]}
    objects["model"] = [objects["engine"][0].load(TINY, backend="cpu", precision="fast")]
    blocks = endless(closed)
    next(blocks)
    objects["jobs"] = [objects["model"][0].start_transcription(blocks, **QUICK), objects["model"][0].listen(**QUICK)]
    objects["jobs"][1].push(samples_of(BOOK))
    del blocks
    for name in order:
        while objects[name]:
            objects[name].pop().__exit__() if is_closed else objects[name].pop()
        gc.collect()
    for _ in range(PATIENCE_SECONDS * 10):
        if closed.wait(0.1):
            break
        gc.collect()
    assert closed.is_set()


def transcribe_with_own_model():
    return pinna.load(TINY, backend="cpu", precision="fast").transcribe(BOOK, **QUICK).text


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_loads_its_own_model(model):
    with model.listen(), multiprocessing.get_context("fork").Pool(1) as pool:
        assert "young man" in pool.apply_async(transcribe_with_own_model).get(PATIENCE_SECONDS)
