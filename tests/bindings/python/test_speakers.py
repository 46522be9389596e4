import numpy as np
import pinna
import pytest
from campplus import save_random
from programs import SPEECH, ffmpeg

CARD = SPEECH / "cards/003.wav"


def test_an_enrolled_voice_gets_its_name(model, tmp_path):
    encoder = pinna.load(save_random(tmp_path), backend="cpu")
    voice = encoder.embed(CARD)
    assert voice.shape == (192,) and voice @ voice == pytest.approx(1)
    assert [turn.speaker for turn in encoder.diarize(CARD)] == ["0"]
    result = model.transcribe(CARD, language="en", word_times=True, speaker_model=encoder, voices={"Ada": voice})
    assert {item.speaker for item in [*result.segments, *result.words, *result.turns]} == {"Ada"}
    assert pinna.build_cues(result.words)[0].speaker == "Ada"
    with pytest.raises(pinna.InvalidArgumentError, match="has 3 values"):
        encoder.diarize(CARD, voices={"Ada": [1, 2, 3]})
    with pytest.raises(pinna.InvalidArgumentError, match="needs a speaker model"):
        model.transcribe(CARD, speaker_count=2)


def test_channels_are_separated_or_chosen(model):
    card = np.frombuffer(ffmpeg("-i", CARD, "-f", "f32le", "-"), np.float32)
    stereo = np.stack([np.zeros_like(card), card], axis=1)
    assert [each.speaker for each in model.transcribe(stereo, language="en", separate_channels=True).segments] == ["1"]
    assert model.transcribe(stereo, language="en", channel=0).segments == []
