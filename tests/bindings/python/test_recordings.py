"""Files, samples and failures."""

import asyncio
import re
import subprocess
import sys

import manual
import numpy as np
import pinna
import pytest
from hub_cache import cache_tiny_as_base
from pinna._hub import REPOSITORIES
from programs import ROOT, SAMPLE, TINY, book, environment, ffmpeg

BOOK = book("0880")
QUICK = {"language": "en", "beam_size": 1}
pytestmark = pytest.mark.filterwarnings("error::pinna.PinnaWarning")


def test_words_become_cues():
    words = [pinna.Word(1.0, 1.5, " One, two and three, four and five.", 1.0)]
    [cue] = pinna.build_cues(words, line_length=20)
    assert (cue.text, cue.start, cue.end) == (" One, two and three,\nfour and five.", 1.0, 2.7)
    assert pinna.build_cues([]) == []
    with pytest.raises(pinna.Error, match="max_lines"):
        pinna.build_cues(words, max_lines=0)
    with pytest.raises(pinna.Error, match="word's start"):
        pinna.build_cues([pinna.Word(-1.0, 1.0, " One", 1.0)])


def test_a_script_is_aligned(model):
    result = model.align(BOOK, "Purple volcanoes juggle.\nHe was not an ill-disposed young MAN!", language="en")
    assert [(segment.line, segment.text[-4:]) for segment in result.segments] == [(2, "MAN!")]
    assert [(part.line, part.text) for part in result.unspoken] == [(1, " Purple volcanoes juggle.")]
    last = result.words[-1]
    assert [letter.text for letter in last.letters] == list("MAN") and 2 < last.letters[0].start == last.start
    with pytest.raises(pinna.ScriptMismatchError):
        model.align(BOOK, "Purple volcanoes juggle.", language="en")
    with pytest.raises(pinna.UnavailableError, match="CTC head"):
        model.transcribe(BOOK, align_model=model)
    with pytest.raises(pinna.InvalidArgumentError, match="not a model"):
        model.transcribe(BOOK, align_model="wav2vec2-base")


def samples_of(path, *flags):
    return np.frombuffer(ffmpeg("-i", path, *flags, "-f", "s16le", "-"), np.int16)


def test_a_file_gives_text_words_and_progress(model):
    shares = []
    result = model.transcribe(BOOK, word_times=True, progress=shares.append)
    assert "young man" in result.text
    assert (result.language, result.duration, shares[-1]) == ("en", 2.99, 1.0)
    assert "".join(word.text for word in result.segments[0].words).strip() == result.text
    assert 2 < result.words[-1].start < result.words[-1].end <= 2.99


@pytest.mark.parametrize("name", ["größe.m4a", "a:b.webm"])
def test_other_formats_go_through_pyav(model, name, tmp_path):
    ffmpeg("-i", BOOK, "-ar", 48000, "-ac", 2, tmp_path / name)
    with open(tmp_path / name, "rb") as file:
        for audio in (tmp_path / name, (tmp_path / name).read_bytes(), file):
            result = model.transcribe(audio, **QUICK)
            assert "young man" in result.text and result.duration == pytest.approx(2.99, abs=0.05)


def test_samples_of_any_type_and_layout_give_what_the_file_does(model):
    samples, text = samples_of(BOOK), model.transcribe(BOOK, **QUICK).text
    floats = samples / 32768
    for audio in (samples, floats, np.stack([floats, floats]).T, iter(np.array_split(floats, 70))):
        assert model.transcribe(audio, **QUICK).text == text
    assert "young man" in model.transcribe(samples_of(BOOK, "-ar", 44100), sample_rate=44100, **QUICK).text


def test_the_encoder_gives_fifty_frames_a_second(model):
    frames = model.encode(samples_of(BOOK)[:32000])
    assert frames.shape == (100, model.info.width) and frames.std() > 0.5
    floats = samples_of(BOOK)[:32000] / np.float32(32768)
    assert np.array_equal(model.encode(floats), frames)
    last, first = (model.encode(floats, layer=layer, fitted_window=True) for layer in (4, 0))
    assert last.shape == first.shape == frames.shape
    assert not np.array_equal(last, frames) and not np.array_equal(last, first)


def test_segments_can_be_iterated_and_awaited(model):
    async def both():
        segments = [segment async for segment in model.start_transcription(BOOK, **QUICK)]
        return segments, (await model.start_transcription(BOOK, **QUICK)).segments

    segments = list(model.start_transcription(BOOK, **QUICK))
    assert asyncio.run(both()) == (segments, segments) and segments


def test_a_packed_model_loads_from_memory_onto_a_listed_device(tmp_path):
    with pinna.Engine(threads=1) as engine:
        engine.pack(TINY, tmp_path / "tiny.pinna", precision="fast")
        assert engine.inspect(tmp_path / "tiny.pinna").name == "tiny"
        model = engine.load((tmp_path / "tiny.pinna").read_bytes(), backend="cpu")
        assert model.info.device.name in [device.name for device in engine.devices()]
        assert "young man" in model.transcribe(BOOK, **QUICK).text


@pytest.mark.parametrize(
    ("audio", "options", "kind", "cause"),
    [
        ("absent.wav", {}, OSError, "absent.wav"),
        (TINY / "config.json", {}, pinna.AudioFormatError, "config.json"),
        (np.zeros((2, 16000)), {}, ValueError, r"\(frames, channels\)"),
        (np.full(16000, np.nan), {}, ValueError, "not a number"),
        (BOOK, {"language": "Elvish"}, pinna.InvalidArgumentError, "(?i)elvish"),
        (BOOK, {"beam_size": 2**32 + 1}, ValueError, "beam_size"),
        (BOOK, {"prompt": 7}, ValueError, "prompt"),
        (BOOK, {"language": ["en", "de"]}, ValueError, "must be a string"),
        (BOOK, {"command_templates": ["", "stop"]}, ValueError, "entry 0"),
        (BOOK, {"word_timestamps": True}, TypeError, "word_times"),
        (BOOK, {"command_templates": ["stop", "go {far"]}, ValueError, "line 2, column 4"),
    ],
)
def test_a_failure_is_an_exception_that_names_its_cause(model, audio, options, kind, cause):
    with pytest.raises(kind, match=cause):
        model.transcribe(audio, **options)


def test_an_iterators_exception_is_raised_and_the_text_before_it_stays(model):
    def blocks():
        yield samples_of(BOOK)
        raise KeyError("gone")

    job = model.start_transcription(blocks(), **QUICK)
    with pytest.raises(KeyError, match="gone"):
        job.result()
    assert "young man" in job.so_far.text


def test_a_damaged_file_gives_a_warning(model, tmp_path):
    (tmp_path / "cut.wav").write_bytes(BOOK.read_bytes()[:60000])
    with pytest.warns(pinna.PinnaWarning, match="cut.wav") as caught:
        assert model.transcribe(tmp_path / "cut.wav", **QUICK).text
    assert caught[0].filename == __file__


def test_the_model_names_are_the_commands():
    table = (ROOT / "cli/common/model_store.h").read_text()
    assert dict(re.findall(r'{"([^"]+)", "([^"]+)"', table)).items() <= REPOSITORIES.items()
    with pytest.raises(pinna.FileError, match="large-v3-turbo"):
        pinna.load("enormous")


def test_the_manuals_first_example_runs(tmp_path):
    ffmpeg("-i", SAMPLE, tmp_path / "talk.m4a")
    command = [sys.executable, "-c", manual.examples("docs/python.md", "python")[0]]
    output = subprocess.check_output(command, cwd=tmp_path, env=environment(**cache_tiny_as_base(tmp_path)), text=True)
    manual.assert_timed_words(output.partition("\n")[2])
