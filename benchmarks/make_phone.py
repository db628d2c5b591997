"""Unpack a `librispeech` experiment into a file for each utterance, which Kaldi's script needs.

python benchmarks/make_phone.py EXP
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import soundfile
from measuring import corpora

from spkver import Experiment
from spkver.data.audio import Source, load_audio
from spkver.data.datadir import write_tables

if __name__ == "__main__":
    exp, phone = Experiment.open(Path(sys.argv[1])), corpora().resolve() / "phone"
    phone.mkdir(parents=True)
    for name in exp.sets():
        (phone / name / "audio").mkdir(parents=True)
        unpacked = []
        for utterance in exp.utterances(name):
            file = phone / name / "audio" / f"{utterance.id}.sph"
            soundfile.write(file, load_audio(utterance.source, 8000), 8000, "ULAW", format="NIST")
            unpacked.append(replace(utterance, source=Source(file)))
        write_tables(phone / name, unpacked)
    for split in exp.splits():
        shutil.copy(exp.path / "data" / split / "trials", phone / split)
