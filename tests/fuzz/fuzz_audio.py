"""Fuzz the readers of audio and of data directories: each input gets a result or a clear refusal.

    pip install atheris
    python tests/fuzz/fuzz_audio.py {audio,tables} -max_total_time=600 -timeout=20

Other flags go to libFuzzer. Commands in `wav.scp` are never allowed to run.
"""

import io
import sys
import tempfile
from itertools import count
from pathlib import Path

import av
import numpy as np
import soundfile

RATE = 8000
SAMPLES = (0.3 * np.sin(np.arange(2400) ** 1.2 / 20)).astype(np.float32)
TABLES = ("wav.scp", "segments", "utt2spk", "spk2gender", "utt2cond", "rttm", "diarization.tsv")
SEPARATOR = b"\n==\n"
TABLE_SEEDS = [
    ["a a.wav\nb 'b.sph:B'\nc w.ark:2\n", "", "a m\nb m\nc n\n", "m f\nn m\n", "a x\nb y\nc y\n"],
    [
        "r sph2pipe -f wav -c 2 -t 0:0.2 b.sph |\ns C:\\flac.exe -dcs .\\a.wav |\n",
        "a r 0 0.1\nb s 0.1 -1 0\n",
        "a m\nb n\n",
        "",
        "",
        "SPEAKER r 1 0.01 0.05 <NA> <NA> m <NA> <NA>\n;; note\n",
        "segmentid\tspeaker_type\tstart\tend\nb\ttarget\t0\t0.1\n",
    ],
    ["a ffmpeg -v 8 -i a.wav -f wav -acodec pcm_s16le - |\n", "", "a m\n"],
]
numbers = count()


def with_libsndfile(form, subtype, channels=1):
    buffer = io.BytesIO()
    soundfile.write(buffer, np.tile(SAMPLES, (channels, 1)).T, RATE, subtype, format=form)
    return buffer.getvalue()


def with_ffmpeg(form, codec):
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=form) as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(SAMPLES[None], "fltp", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return buffer.getvalue()


def audio_seeds():
    forms = "WAV:PCM_16 WAV:FLOAT WAV:GSM610 RF64:PCM_U8 W64:ULAW AIFF:PCM_S8 AU:ULAW CAF:ALAW"
    forms += " FLAC:PCM_16 OGG:OPUS OGG:VORBIS MP3:MPEG_LAYER_III"
    seeds = [with_libsndfile(*form.split(":")) for form in forms.split()]
    sphere = with_libsndfile("NIST", "ULAW", 2)
    shortened = sphere[:1024].replace(b"-s4 ulaw", b"-s27 ulaw,embedded-shorten-v2.00")[:1024]
    seeds += [sphere, shortened + b"ajkg\x02" + sphere[1024:1500], b"#!AMR\n" + b"\x3c" * 320]
    return seeds + [with_ffmpeg(*form) for form in [("ipod", "aac"), ("webm", "libopus")]]


def table_seeds():
    return [SEPARATOR.join(table.encode() for table in tables) for tables in TABLE_SEEDS]


def read_as_audio(data, folder):
    """Whether the bytes were accepted. If so, loading must agree with the check."""
    from spkver import SpkverError
    from spkver.data.audio import Source, read_audio
    from spkver.data.decoding import probe

    file = folder / f"{next(numbers)}.wav"
    file.write_bytes(data)
    try:
        seconds = probe(Source(file)).seconds
        audio, rate = read_audio(file, channel=1)
    except SpkverError:
        return False
    finally:
        file.unlink()
    assert abs(len(audio) - seconds * rate) <= 2
    assert np.isfinite(audio).all()
    return True


def read_as_tables(data, folder):
    """Whether the bytes were accepted as an enrolment directory. If so, it must be usable."""
    from spkver.data.audio import load_audio
    from spkver.data.checking import check_audio
    from spkver.data.datadir import load_utterances, write_data_dir
    from spkver.data.duplicates import Fingerprints
    from spkver.data.marks import apply_marks, find_marks
    from spkver.data.problems import Problems
    from spkver.data.tables import read_entries

    if not (folder / "a.wav").exists():
        (folder / "a.wav").write_bytes(with_libsndfile("WAV", "PCM_16"))
        (folder / "b.sph").write_bytes(with_libsndfile("NIST", "ULAW", 2))
        (folder / "w.ark").write_bytes(b"c " + (folder / "a.wav").read_bytes())
    texts = dict(zip(TABLES, data.split(SEPARATOR), strict=False))
    for name in TABLES:
        (folder / name).unlink(missing_ok=True)
        if texts.get(name):
            (folder / name).write_bytes(texts[name])
    problems = Problems()
    entries = apply_marks(read_entries(folder, problems), find_marks(folder), problems)
    utterances = check_audio(entries, problems, visit=Fingerprints().add)
    if problems:
        return False
    write_data_dir(folder / "out", utterances)
    assert load_utterances(folder / "out") == utterances
    for utterance in utterances:
        assert len(load_audio(utterance.source, RATE))
    return True


TARGETS = {"audio": (read_as_audio, audio_seeds), "tables": (read_as_tables, table_seeds)}


def main():
    import atheris

    with atheris.instrument_imports(include=["spkver"]):
        import spkver.data.containers
        import spkver.data.corpus  # noqa: F401

    read, seeds = TARGETS[sys.argv[1]]
    folder = Path(tempfile.mkdtemp(prefix="spkver-fuzz-"))
    (folder / "seeds").mkdir()
    for number, seed in enumerate(seeds()):
        (folder / "seeds" / str(number)).write_bytes(seed)
    arguments = [sys.argv[0], str(folder / "seeds"), *sys.argv[2:]]
    atheris.Setup(arguments, lambda data: read(data, folder))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
