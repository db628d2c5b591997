from itertools import product

import pytest

from spkver.data.datadir import read_data_dir
from spkver.system.scenes import Listed, plan_scenes, render_scene, speaker_of


@pytest.fixture(scope="module")
def split(small_corpus):
    """The dev list of ten speakers, with same-sex trials only."""
    enroll, test = (read_data_dir(small_corpus / "dev" / side) for side in ("enroll", "test"))
    pairs = product(range(10, 20), test)
    trials = [(model, u.id, int(u.speaker[1:])) for model, u in pairs]
    listed = [Listed(f"s{m}", name, m == t, m, t) for m, name, t in trials if m % 2 == t % 2]
    return enroll, test, listed


def test_scenes_pair_only_speakers_who_meet_in_the_list_and_label_them_truly(split):
    scenes = plan_scenes(*split, seconds=3600, seed=0)
    assert {scene.sharing for scene in scenes} == {"shared", "apart", "none"}
    for scene in scenes:
        cuts = {take.name: take.cut for take in scene.takes}
        for model, test, target in scene.trials():
            assert target == (cuts[model].speaker == cuts[test].speaker)
            assert cuts[model].utterance.source != cuts[test].utterance.source
            assert speaker_of(model) % 2 == speaker_of(test) % 2
        assert not scene.stranger or scene.stranger.speaker not in {
            c.speaker for c in cuts.values()
        }


def test_a_scene_sounds_the_same_each_time_and_unlike_its_source(split):
    scene = plan_scenes(*split, seconds=1, seed=0)[0]
    for (take, first, rate), (_, second, _) in zip(*map(render_scene, [scene] * 2), strict=True):
        assert (first == second).all()
        original = take.cut.raw().audio(rate)
        assert abs(first[-4000:] - 0.7 * original[-4000:] / abs(original).max()).max() > 0.01


def test_a_list_without_targets_gives_no_scene(split):
    enroll, test, listed = split
    assert plan_scenes(enroll, test, [t for t in listed if not t.target], 3600, 0) == []
