"""Time single components against their fastest peers, on one thread and audio in memory.

    python benchmarks/components.py [EXP]

With EXP, a default experiment on `phone`, and Resemblyzer installed, `verify` is timed too.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import kaldi_native_fbank as knf
import numpy as np
from measuring import corpora, print_table
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from spkver import Verifier
from spkver.cepstral import gmm as em
from spkver.cepstral import likelihood
from spkver.data.audio import load_audio
from spkver.parts.frontend import FrontEnd

COMPONENTS, PASSES, MODELS = 512, 3, 30
Row = tuple[str, str, float, float, float]


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def race(job: str, peer: str, theirs: Callable[[], object], ours: Callable[[], object]) -> Row:
    slow, quick = seconds(theirs, 2), seconds(ours)
    return job, peer, slow, quick, slow / quick


def native_mfcc(audio: list[float]) -> np.ndarray:
    options = knf.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither, options.num_ceps = 8000, 0, 20
    mfcc = knf.OnlineMfcc(options)
    mfcc.accept_waveform(8000, audio)
    mfcc.input_finished()
    return np.array([mfcc.get_frame(i) for i in range(mfcc.num_frames_ready)])


def scikit(gmm: em.Gmm) -> GaussianMixture:
    start = {"weights_init": gmm.weights, "means_init": gmm.means.astype(np.float32)}
    start["precisions_init"] = (1 / gmm.variances).astype(np.float32)
    settings = {"covariance_type": "diag", "init_params": "random_from_data", "tol": 0}
    return GaussianMixture(COMPONENTS, max_iter=PASSES, reg_covar=1e-3, **settings, **start)


def rows(exp: str | None) -> Iterator[Row]:
    phone = corpora() / "phone"
    clips = [load_audio(file, 8000) for file in sorted((phone / "train/audio").iterdir())[::10]]
    lists, front = [clip.tolist() for clip in clips], FrontEnd(bands=23, knee=700, root=0)
    yield race(
        "20 MFCC (ours with VAD, deltas and mean subtraction)",
        "kaldi-native-fbank",
        lambda: [*map(native_mfcc, lists)],
        lambda: [*map(front.analyse, clips)],
    )
    frames = np.vstack([front.analyse(clip)[0] for clip in clips])

    def train(start: em.Gmm) -> em.Gmm:
        return em.train_em(start, lambda gmm: em.statistics(gmm, frames), PASSES)

    ubm = train(em.seed_gmm(frames, COMPONENTS, np.random.default_rng(0)))
    peer = scikit(ubm)
    yield race("UBM passes", "scikit-learn", lambda: peer.fit(frames), lambda: train(ubm))
    shifts, test = [likelihood.mean_shift(ubm, ubm.means + 0.1)] * MODELS, frames[:1000]
    yield race(
        f"one test against {MODELS} models (ours top-5)",
        "scikit-learn",
        lambda: [peer.score(test) for _ in range(MODELS + 1)],
        lambda: likelihood.top_ratios(shifts, test, *likelihood.top_components(ubm, test, 5)),
    )
    square = np.ones((2048, 2048), np.float32)
    peak = 2 * 2048**3 / seconds(lambda: square @ square)
    rate = 2 * len(frames) * ubm.natural.size / seconds(lambda: em.statistics(ubm, frames))
    yield (
        "E-step: GFLOP/s of its one product",
        "a square product",
        peak / 1e9,
        rate / 1e9,
        rate / peak,
    )
    if exp:
        yield from verifying(Verifier(exp), phone)


def verifying(verifier: Verifier, phone: Path) -> Iterator[Row]:
    import torch
    from resemblyzer import VoiceEncoder

    torch.set_num_threads(1)
    encoder = VoiceEncoder("cpu", verbose=False)
    voiceprint = verifier.enroll(min((phone / "eval/enroll/audio").iterdir()))
    conditions = dict(map(str.split, (phone / "eval/test/utt2cond").read_text().splitlines()))
    for wanted in ("matched", "overlapped"):
        names = [name for name, condition in conditions.items() if condition == wanted][:20]
        tests = [load_audio(phone / f"eval/test/audio/{name}.sph", 16000) for name in names]
        yield race(
            f"warm `verify` of 20 {wanted} tests",
            "Resemblyzer's `embed_utterance`",
            lambda tests=tests: [*map(encoder.embed_utterance, tests)],
            lambda tests=tests: [verifier.verify(voiceprint, test, rate=16000) for test in tests],
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        print_table(
            ["job", "peer", "peer's", "ours", "ratio"], rows(next(iter(sys.argv[1:]), None))
        )
