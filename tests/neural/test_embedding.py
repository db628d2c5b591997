"""The base class of embeddings, its back end's statistics, and the exchange of its vectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from spkver_plugins.vectors import Vectors

from spkver import Recording, SpkverError
from spkver.data.vectors import write_vectors
from spkver.parts.vector_statistics import Statistics, band_of
from spkver.plugin.models import Models
from spkver.scoring.embedding import Embedding
from spkver.scoring.normalise import unit
from spkver.testing.signals import babble

SIZE, WIDE, NARROW = 64, band_of(8000), band_of(4000)


class Spectrum(Embedding):
    name = "spectrum"

    def embed(self, audio):
        self.heard = audio
        return np.log(signal.welch(audio, nperseg=32)[1] + 1e-12)


def speech(speaker, take=0, seconds=2, bandwidth=8000):
    def read():
        return babble(speaker, take, seconds, 16000)[0], 16000

    return Recording.of(f"{speaker}-{take}", read, bandwidth=bandwidth)


@pytest.fixture(scope="module")
def state(trained):
    return trained(Spectrum(train_hours=0.05)).state


def loaded(state, **options):
    plugin = Spectrum(**options)
    plugin.load(state)
    return plugin


def population(speakers, each, seed):
    """Vectors whose speakers differ about as much as one speaker's recordings do."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(speakers), each)
    return rng.normal(size=(speakers, SIZE))[labels] + rng.normal(size=(len(labels), SIZE)), labels


def test_a_bands_offset_is_learnt_whoever_is_in_that_band():
    (vectors, labels), offset = population(100, 20, 0), np.full(SIZE, 2)
    narrow = np.random.default_rng(1).random(len(labels)) < np.where(labels < 20, 0.8, 0.2)
    vectors[labels < 20] -= 3
    bands = np.where(narrow[:, None], NARROW, WIDE)
    offsets = Statistics.of(vectors + np.outer(narrow, offset), bands, labels).offsets
    assert NARROW @ offsets == pytest.approx(offset, abs=0.25)
    assert not offsets[1:].any()


@given(st.integers(1, 40), st.booleans(), st.integers(1, 99))
def test_adapting_finds_a_shared_offset_only_among_enough_voices(voices, labelled, seed):
    vectors, labels = population(200, 5, 0)
    statistics = Statistics.of(vectors, np.tile(WIDE, (len(labels), 1)), labels)
    (vectors, labels), offset = population(voices, 6, seed), np.ones(SIZE)
    bands = np.tile(WIDE, (len(labels), 1))
    found = statistics.local_offsets(vectors + offset, bands, labels if labelled else None)
    error = np.linalg.norm(WIDE @ found - offset) / np.linalg.norm(offset)
    assert not (NARROW @ found).any()
    assert error <= (0.5 if voices > 15 else 1)
    assert voices > 1 or not found.any()


def test_a_gallery_follows_a_change_of_adaptation(state):
    plugin = loaded(state)
    models, test = Models(plugin.enrol([speech(n)]) for n in range(3)), plugin.represent(speech(0))
    before = plugin.score(models, test)
    plugin.adaptation = {"offsets": np.full_like(state["statistics/offsets"], 0.01)}
    assert plugin.score(models, test) == pytest.approx(plugin.score(list(models), test))
    assert plugin.score(models, test) != pytest.approx(before)


def test_the_back_ends_options_do_not_touch_a_voiceprint(state):
    first, second = loaded(state), loaded(state, scoring="plda", cohort=0, whitening=0)
    assert first.options_for("represent") == second.options_for("represent")
    np.testing.assert_equal(first.enrol([speech(0)]), second.enrol([speech(0)]))


def test_a_long_recording_is_sampled_from_start_to_end():
    plugin, ramp = Spectrum(most_seconds=10), np.linspace(0, 1, 100 * 16000, dtype=np.float32)
    plugin.represent(Recording("long", lambda rate: ramp))
    assert len(plugin.heard) / 16000 == pytest.approx(10, abs=0.01)
    assert np.quantile(plugin.heard, [0, 0.5, 1]) == pytest.approx([0, 0.5, 1], abs=0.01)


@pytest.mark.parametrize(("bandwidth", "share"), [(8000, 0), (5500, 0.1)])
def test_only_narrow_speech_gets_hiss(bandwidth, share):
    plugin, recording = Spectrum(hiss_db=20), speech(0, bandwidth=bandwidth)
    plugin.represent(recording)
    audio = recording.audio(16000)
    assert (plugin.heard - audio).std() / audio.std() == pytest.approx(share, rel=0.05)


def test_a_format_1_state_scores_as_it_did():
    rng = np.random.default_rng(0)
    old = {"mean": rng.normal(size=17) - 10, "cohort": unit(rng.normal(size=(5, 17)))}
    plugin = loaded(old, cohort=3, most_seconds=2, hiss_db=10)
    enrolled, tested = [speech(0), speech(0, 1)], [speech(1, seconds=3, bandwidth=4000)]
    model, test = (
        unit(sum(unit(plugin.embed(each.audio(16000)) - old["mean"]) for each in side))
        for side in (enrolled, tested)
    )
    nearest = [np.sort(old["cohort"] @ vector)[-3:] for vector in (model, test)]
    expected = np.mean([(model @ test - top.mean()) / top.std() for top in nearest])
    stored = {"vector": model, "cohort": np.array([nearest[0].mean(), nearest[0].std()])}
    scores = plugin.score([stored, plugin.enrol(enrolled)], plugin.represent(tested[0]))
    assert scores == pytest.approx([expected, expected], rel=1e-4)


@pytest.mark.parametrize("name", ["a.npz", "a.ark"])
def test_exported_vectors_give_the_same_scores_when_imported(state, trained, tmp_path, name):
    enrolments = [[speech(0), speech(0, 1, 5, bandwidth=4000)], [speech(1)]]
    test, ours = speech(0, 2, bandwidth=4000), loaded(state, cohort=0)
    recordings = [*enrolments[0], *enrolments[1], test]
    write_vectors(tmp_path / name, {r.name: ours.vector(ours.represent(r)) for r in recordings})
    imported = trained(Vectors(files=str(tmp_path / name)))
    scores = [p.score([*map(p.enrol, enrolments)], p.represent(test)) for p in (ours, imported)]
    assert scores[1] == pytest.approx(scores[0], abs=1e-5)


def test_imported_vectors_train_plda(trained, tmp_path):
    rng, voices = np.random.default_rng(0), np.random.default_rng(1).normal(size=(112, 8))
    noise = np.r_[20, 20, np.full(6, 0.1)]
    names = [(speaker, take) for speaker in [*range(6), *range(100, 112)] for take in range(4)]
    vectors = {f"{s}-{take}": voices[s] + noise * rng.normal(size=8) for s, take in names}
    write_vectors(tmp_path / "a.ark", vectors)
    plugin = trained(Vectors(files=str(tmp_path / "a.scp"), scoring="plda", shrinkage=0))
    models = [plugin.enrol([speech(n)]) for n in range(6)]
    best = [plugin.score(models, plugin.represent(speech(n, 1))).argmax() for n in range(6)]
    assert best == list(range(6))
    assert plugin.files() == [tmp_path / "a.scp", tmp_path / "a.ark"]


def test_what_is_missing_is_named(trained, tmp_path):
    write_vectors(file := str(tmp_path / "a.npz"), {"0-0": [1, 2]})
    assert Vectors(files=file).represent(speech(1)) is None
    with pytest.raises(SpkverError, match="Name the files"):
        trained(Vectors())
    plugin = trained(Vectors(files=file, scoring="plda"))
    with pytest.raises(SpkverError, match=r"vectors\.scoring=plain"):
        plugin.score([plugin.represent(speech(0))], plugin.represent(speech(0)))


def test_a_recipe_scores_and_fuses_imported_vectors(small_corpus, cli, read_scores, tmp_path):
    rng, vectors = np.random.default_rng(0), {}
    voices = rng.normal(size=(30, 16))
    for table in small_corpus.rglob("utt2spk"):
        for utterance, speaker in map(str.split, table.read_text().splitlines()):
            vectors[utterance] = voices[int(speaker[1:])] + 0.5 * rng.normal(size=16)
    write_vectors(tmp_path / "a.ark", vectors)
    sets = ["--set=subsystems=vectors", "--set=vectors.files=a.scp", "--set=fusion.hours=0.02"]
    cli("run", "kaldi", "--corpus", small_corpus, "--exp", "exp", "--jobs", 1, *sets, cwd=tmp_path)
    cosine = unit(vectors["roll20-0"] + vectors["roll20-1"]) @ unit(vectors["test20-0"])
    raw, fused = (read_scores(tmp_path / "exp", name) for name in ("vectors", "fused"))
    assert raw["s20", "test20-0"] == pytest.approx(cosine, abs=0.01)
    assert fused["s20", "test20-0"] > 0 > fused["s21", "test20-0"]
