"""Which front end a network needs, from the metadata that sherpa-onnx's export scripts write.

The metadata names the toolkit. What it leaves unsaid is taken from that toolkit's training code,
which is not always what sherpa-onnx itself computes.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from spkver import SpkverError

from .filter_banks import WINDOWS, FrontEnd, KaldiBanks, NemoBanks

Metadata = Mapping[str, str]
KALDI_TOOLKITS = {"wespeaker": ("hamming", "0"), "3d-speaker": ("povey", "1")}
"""Each one's window, and its usual `normalize_samples`."""
FULL_SCALES = {"0": 32768, "1": 1}
"""For each value of `normalize_samples`."""
RATES = range(8000, 48001)
BANDS = range(20, 257)
REMEDY = "Use a 3D-Speaker, WeSpeaker or NeMo speaker network, as sherpa-onnx exports them."


def choose_front_end(metadata: Metadata, inputs: Sequence[Any]) -> FrontEnd:
    """The front end for a network with these onnxruntime inputs, or an error that says why not."""
    toolkit = _choice(metadata, "framework", [*KALDI_TOOLKITS, "nemo"])
    if toolkit == "nemo":
        return _nemo_banks(metadata, inputs)
    window, usual_scale = KALDI_TOOLKITS[toolkit]
    # WeSpeaker's exports do not mention it, but its networks too are trained without the mean.
    _choice(metadata, "feature_normalize_type", ["global-mean"], default="global-mean")
    scale = _choice(metadata, "normalize_samples", FULL_SCALES, default=usual_scale)
    rate = _number(metadata, "sample_rate", RATES, default="16000")
    bands = _bands(inputs, ["tensor(float)"], "(batch, frames, bands)", band_axis=2, frame_axis=1)
    return KaldiBanks(rate, bands, window, FULL_SCALES[scale])


def _nemo_banks(metadata: Metadata, inputs: Sequence[Any]) -> NemoBanks:
    _choice(metadata, "feature_normalize_type", ["per_feature"])
    window = _choice(metadata, "window_type", WINDOWS)
    rate = _number(metadata, "sample_rate", RATES)
    longest = NemoBanks.FFT_SIZE * 1000 // rate
    length = _number(metadata, "window_size_ms", range(5, longest + 1)) * rate // 1000
    hop = _number(metadata, "window_stride_ms", range(5, 31)) * rate // 1000
    types, wanted = ["tensor(float)", "tensor(int64)"], "(batch, bands, frames), and its length"
    bands = _bands(inputs, types, wanted, band_axis=1, frame_axis=2)
    _number(metadata, "feat_dim", range(bands, bands + 1))
    return NemoBanks(rate, bands, window, length, hop)


def _bands(
    inputs: Sequence[Any], types: list[str], wanted: str, band_axis: int, frame_axis: int
) -> int:
    """The number of bands that the first input takes. Free axes have a name in place of a size."""
    if [given.type for given in inputs] == types and len(shape := inputs[0].shape) == 3:
        any_length = not isinstance(shape[frame_axis], int)
        if any_length and shape[band_axis] in BANDS:
            return shape[band_axis]
    found = " and ".join(f"{given.type} shaped {given.shape}" for given in inputs) or "nothing"
    raise SpkverError(
        f"onnx.model takes {found}. It must take float32 filter banks shaped {wanted}, with any "
        f"number of frames and {BANDS[0]} to {BANDS[-1]} bands. {REMEDY}"
    )


def _choice(metadata: Metadata, key: str, known: Collection[str], default: str = "") -> str:
    value = metadata.get(key, "").strip().lower() or default
    if value not in known:
        raise _refusal(key, value, " or ".join(known))
    return value


def _number(metadata: Metadata, key: str, allowed: range, default: str = "") -> int:
    value = metadata.get(key, "").strip() or default
    if not value.isdecimal() or int(value) not in allowed:
        span = f"{allowed[0]} to {allowed[-1]}" if len(allowed) > 1 else str(allowed[0])
        raise _refusal(key, value, span)
    return int(value)


def _refusal(key: str, value: str, known: str) -> SpkverError:
    found = f"gives {key} as '{value}'" if value else f"has no {key}"
    return SpkverError(
        f"onnx.model: the network's metadata {found}, and spkver can feed it only if that is "
        f"{known}. {REMEDY}"
    )
