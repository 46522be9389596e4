"""Live streams and commands."""

import threading

import numpy as np
import pinna
import pytest
from programs import NEMOTRON, SPEECH, book
from test_recordings import samples_of

CARD = SPEECH / "cards/001.wav"
TEMPLATE = "{rank: 2..10} of {suit: clubs|hearts}"


def test_one_thread_pushes_while_another_reads(model):
    stream = model.listen(language="en", sample_rate=48000, channels=2)

    def speak():
        for block in np.array_split(samples_of(book("0880"), "-ar", 48000, "-ac", 2).reshape(-1, 2), 300):
            stream.push(block)
        stream.finish()

    threading.Thread(target=speak).start()
    events = list(stream)
    assert "young man" in "".join(event.text for event in events if isinstance(event, pinna.Segment))
    assert {pinna.SpeechStarted, pinna.SpeechEnded, pinna.UtteranceDone} <= set(map(type, events))
    with pytest.raises(pinna.InvalidArgumentError, match="finished"):
        stream.push(np.zeros((10, 2)))


def test_a_stream_with_caches_takes_its_chunk_size():
    stream = pinna.load(NEMOTRON, backend="cpu").listen(chunk=0.5)
    stream.finish()
    with pytest.warns(pinna.PinnaWarning, match="takes 160 in place of 500"):
        list(stream)


def test_commands_have_slots_and_can_change(model):
    stream = model.listen(language="en", pause=0, commands=["open the window"])
    stream.push(samples_of(CARD))
    stream.end_utterance()
    stream.push(np.zeros(160))
    stream.set_commands(["stop"], [TEMPLATE])
    stream.push(samples_of(CARD))
    stream.finish()
    before, after = (event for event in stream if isinstance(event, pinna.Command))
    assert before.index is None and "of clubs" in before.heard.lower()
    assert (after.index, after.list_number, after.slots) == (1, 1, {"rank": 10, "suit": "clubs"})


def test_a_recording_takes_commands_too(model):
    [command] = model.transcribe(CARD, language="en", command_templates=TEMPLATE).commands
    assert command.slots == {"rank": 10, "suit": "clubs"}
