"""CAM++ as its users run it: one embedding of each whole recording, and the cosine.

python benchmarks/peer_campp.py SPLIT SCORES --network FILE
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import kaldi_native_fbank as knf
import numpy as np
import soundfile
import soxr
from measuring import JOBS, read_rows, write_rows

RATE = 16000


@cache
def session(network: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(network, options)


def embed(network: Path, audio: np.ndarray, rate: int) -> np.ndarray:
    """A unit vector, from the 80 mean-normalised log filter banks that CAM++ was trained on."""
    options = knf.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    bank = knf.OnlineFbank(options)
    bank.accept_waveform(RATE, soxr.resample(audio, rate, RATE).tolist())
    frames = np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)])
    (vectors,) = session(network).run(None, {"x": (frames - frames.mean(axis=0))[None]})
    return vectors[0] / np.linalg.norm(vectors[0])


def embed_file(network: Path, file: str) -> np.ndarray:
    return embed(network, *soundfile.read(file, dtype="float32"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("split", type=Path, help="a split of `phone` or `field`")
    parser.add_argument("scores", type=Path, help="the score file to write")
    parser.add_argument("--network", type=Path, required=True, help="CAM++ as an ONNX file")
    args = parser.parse_args()
    files = {}
    for side in ("enroll", "test"):
        files |= dict(read_rows(args.split / side / "wav.scp", fields=2))
    with ProcessPoolExecutor(JOBS) as pool:
        embedded = pool.map(partial(embed_file, args.network), files.values(), chunksize=8)
        vectors = dict(zip(files, embedded, strict=True))
    trials = read_rows(args.split / "trials")
    write_rows(args.scores, ((m, t, f"{vectors[m] @ vectors[t]:.6f}") for m, t, *_ in trials))


if __name__ == "__main__":
    main()
