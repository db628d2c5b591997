"""A real `TrainingSet` of synthetic speakers, worked on in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from spkver.data.datadir import Utterance
from spkver.data.source import Source
from spkver.plugin import Arrays, Plugin
from spkver.plugin.training import TrainingSet
from spkver.system.cuts import Cut
from spkver.system.hearing import hear
from spkver.system.local import Held, ThisProcess
from spkver.system.training import Corpus
from spkver.testing.signals import babble

RATE = 16000
SPEAKERS, TAKES, SECONDS = range(100, 112), range(4), 4


def true_track(f0: np.ndarray) -> Arrays:
    """The arguments of a `PitchTrack`, from the F0 of each sample."""
    centres = np.arange(RATE // 200, len(f0), RATE // 100)
    return {"times": centres / RATE, "f0": f0[centres]}


@contextmanager
def training_set(plugin: Plugin) -> Iterator[TrainingSet]:
    with TemporaryDirectory() as folder:
        cuts = []
        for speaker, take in product(SPEAKERS, TAKES):
            name, (audio, f0) = f"{speaker}-{take}", babble(speaker, take, SECONDS, RATE)
            soundfile.write(file := Path(folder, f"{name}.wav"), audio, RATE)
            utterance = Utterance(name, str(speaker), Source(file), SECONDS)
            cuts.append(Cut(utterance, Held(hear(Cut(utterance).raw())), Held(true_track(f0))))
        yield Corpus(cuts, ThisProcess(), plugin=plugin)
