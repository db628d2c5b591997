"""Files of format version 1 must open, and give the same answer, in every later release."""

import json
from pathlib import Path

import pytest

from spkver import Verifier, Voiceprint

HERE = Path(__file__).parent


def test_a_stored_system_and_voiceprint_give_the_stored_verdict():
    verifier, speech = Verifier(HERE / "system.spkver"), HERE / "speech.flac"
    stored = json.loads((HERE / "verdict.json").read_text())
    for voiceprint in (Voiceprint.load(HERE / "speech.voice"), verifier.enroll(speech)):
        verdict = verifier.verify(voiceprint, speech)
        assert verdict.scores == pytest.approx(stored["scores"], rel=0.01, abs=0.05)
        assert verdict.llr == pytest.approx(stored["llr"], abs=0.05)
