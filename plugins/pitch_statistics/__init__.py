"""The pitch models of Sönmez et al. (1997): `ltm`, and its baseline `gaussian`."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

import spkver
from spkver import Arrays, Contour, PitchModel, hookimpl
from spkver.pitch.ltm import fit_ltm, symmetric_kl


class NormalModel(PitchModel):
    """Scores -log(1 + KL) between two normal distributions: KL's long tail would upset a fusion."""

    neutral = -float(np.log(2))

    class Options(spkver.Options):
        min_frames: int = Field(10, ge=1, description="With fewer voiced frames, abstain.")

    def voiced(self, contour: Contour) -> np.ndarray | None:
        f0 = contour.f0[contour.f0 > 0].astype(np.float64)
        return f0 if len(f0) >= self.options.min_frames else None

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        mean, std = (np.array([model[key] for model in models]) for key in ("mean", "std"))
        return -np.log1p(symmetric_kl(mean, std, test["mean"], test["std"]))


class Ltm(NormalModel):
    """A lognormal tied mixture with halving and doubling, compared by its main mode."""

    name = "ltm"

    def fit(self, contour: Contour) -> Arrays | None:
        if (f0 := self.voiced(contour)) is None:
            return None
        ltm = fit_ltm(f0)
        return {k: np.array(v) for k, v in (ltm._asdict() | {"vocal_fry": ltm.vocal_fry}).items()}


class Gaussian(NormalModel):
    """A normal fit to F0 in Hz, refitted without its outliers until none is left."""

    name = "gaussian"

    class Options(NormalModel.Options):
        deviations: float = Field(2.5, gt=1, description="Outliers lie further than this.")

    def fit(self, contour: Contour) -> Arrays | None:
        if (f0 := self.voiced(contour)) is None:
            return None
        while not (inside := np.abs(f0 - f0.mean()) <= self.options.deviations * f0.std()).all():
            f0 = f0[inside]
        return {"mean": np.array(f0.mean()), "std": np.array(max(f0.std(), 0.02 * f0.mean()))}


@hookimpl
def spkver_pitch_models() -> list[type[PitchModel]]:
    return [Ltm, Gaussian]
