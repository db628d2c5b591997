"""Files of format version 1 must open, and give the same answer, in every later release."""

import json
from pathlib import Path

import numpy as np
import pytest

from spkver import Recording, Verifier, Voiceprint
from spkver.system.audio import open_recording
from spkver.system.hearing import Heard

HERE = Path(__file__).parent
SPEECH = HERE / "speech.flac"
STORED = json.loads((HERE / "verdict.json").read_text())


def test_the_same_audio_gets_the_stored_scores_and_ratio():
    """Format 1 heard all of a recording as one talker, with its DC offset. This one has much."""
    system = Verifier(HERE / "system.spkver").system
    recording = open_recording(SPEECH)
    hearing = system.listen(recording).hearing | {"two_talkers": np.array(0)}
    heard = Heard(recording, hearing)
    heard.cleaned = Recording("as it is", recording.audio, system.configured.tracker)
    for voiceprint in (Voiceprint.load(HERE / "speech.voice"), system.enrol([heard])):
        evidence = system.evidence(system.gallery([voiceprint]), heard)
        scores = {name: score for name, (score,) in evidence.scores.items()}
        assert scores == pytest.approx(STORED["scores"], rel=0.01, abs=0.05)
        assert system.fusion.llr(evidence) == pytest.approx([STORED["llr"]], abs=0.05)


def test_with_todays_protections_the_verdict_stands():
    verifier = Verifier(HERE / "system.spkver")
    for voiceprint in (Voiceprint.load(HERE / "speech.voice"), verifier.enroll(SPEECH)):
        verdict = verifier.verify(voiceprint, SPEECH)
        assert verdict.accept
        assert verdict.llr == pytest.approx(STORED["llr"], abs=0.5)
