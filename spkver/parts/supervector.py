"""Compensated GMM supervectors of any frame features: models, tests and scores."""

import zlib
from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from spkver.cepstral import compensation
from spkver.cepstral.adaptation import FEWEST_VECTORS, common_directions, cosines_without
from spkver.cepstral.aligned import Aligner
from spkver.cepstral.compensation import FULL_SCALE, products, quantise
from spkver.cepstral.gmm import Gmm
from spkver.cepstral.overlap import overlap_probability
from spkver.parts.supervector_training import SupervectorOptions
from spkver.plugin.models import Models, stack
from spkver.scoring.normalise import unit
from spkver.storage import Arrays, unnest

CHANNEL_DIRECTIONS = 50
MOST_ADAPTING = 600
"""Recordings. More hardly move the few directions that are learnt from them."""
SCALE = 100
"""Scores are in hundredths of a cosine."""
MEASURES = ("likeness", "length", "typicality", "size", "consistency")
"""What a model and a test both hold for the calibration."""


class Supervectors:
    """The cosine between compensated supervectors, less each side's likeness to the cohort.

    A shared channel makes two recordings alike even outside the shrunk directions. How far they
    agree inside the strongest of those measures it, and is discounted.
    """

    def __init__(self, options: SupervectorOptions, state: Arrays) -> None:
        """With an empty `state`, it always abstains."""
        self.options, self.state, self.aligner = options, state, None
        self.adaptation: Arrays = {}
        if state:
            ubm = Gmm(**unnest("ubm", state))
            self.aligner = Aligner(ubm, state["feature_means"], state["feature_deviations"])

    def enrol(self, frames: np.ndarray) -> Arrays | None:
        """Like a test, but with the compensation of both sides already in its vector."""
        if (described := self._describe(frames)) is None:
            return None
        test, along = described
        shrinking = along * (1 - self.state["gains"] ** 2)
        removed = compensation.combination(self.state["directions"], shrinking)
        return test | {"vector": quantise((test["vector"] / FULL_SCALE - removed) / test["length"])}

    def represent(self, frames: np.ndarray, weights: np.ndarray | None = None) -> Arrays | None:
        """A test, in which each frame counts as much as its weight."""
        described = self._describe(frames, weights)
        return described[0] if described else None

    def score(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        cosines = products(stack(models, "vector"), test["vector"]) / test["length"]
        if self.adaptation:
            cosines = self._adapted_cosines(cosines, models, test)
        scores = SCALE * (cosines - stack(models, "likeness") - test["likeness"])
        scores -= self.options.discount * self._shared_channel(models, test)
        if self.options.voice:
            scores += self.options.voice * (stack(models, "voice") @ test["voice"])
        return scores

    def measures(self, models: Sequence[Arrays], test: Arrays) -> Arrays:
        measures = {
            "log_frames": np.log(test["frames"]),
            "overlap": test["overlap"],
            "shared_channel": self._shared_channel(models, test),
        }
        for name in MEASURES:
            measures[f"model_{name}"] = stack(models, name)
            measures[f"test_{name}"] = test[name]
        return measures

    def vector(self, test: Arrays) -> np.ndarray:
        """A test's compensated vector, of length 1. `score` starts from the cosine of two."""
        along = products(self.state["directions"], test["vector"])
        shrinking = along * (1 - self.state["gains"])
        removed = compensation.combination(self.state["directions"], shrinking)
        return unit(test["vector"] / np.float32(FULL_SCALE) - removed)

    def adapt(self, tests: Sequence[Arrays]) -> Arrays:
        """What these tests have in common, in a form that `score` takes out of both sides."""
        if len(tests) < FEWEST_VECTORS:
            return {}
        tests = tests[:: 1 + (len(tests) - 1) // MOST_ADAPTING]
        directions, shares = common_directions(np.array([*map(self.vector, tests)]))
        if not shares.any():
            return {}
        # A model's vector has been shrunk once too often for these directions, and a test's once
        # too seldom. Making up for that here leaves the stored vectors as they are.
        basis, gains = self.state["directions"] / np.float32(FULL_SCALE), self.state["gains"]
        adaptation = {"shares": shares, "channel": unit(stack(tests, "channel").mean(axis=0))}
        for side, factors in (("model", 1 / gains), ("test", gains)):
            probes = directions + (directions @ basis.T * (factors - 1)).astype(np.float32) @ basis
            adaptation[f"{side}_probes"] = quantise(unit(probes))
            adaptation[f"{side}_lengths"] = np.linalg.norm(probes, axis=1)
        return adaptation | {"key": np.array(zlib.crc32(directions.tobytes()))}

    def adapted(self, adaptation: Arrays) -> Self:
        """A copy that scores with what `adapt` returned."""
        adapted = copy(self)
        adapted.adaptation = adaptation
        return adapted

    def _adapted_cosines(
        self, cosines: np.ndarray, models: Sequence[Arrays], test: Arrays
    ) -> np.ndarray:
        """A gallery keeps its coordinates along the common directions for its next test."""
        own, kept = self.adaptation, models.stacks if isinstance(models, Models) else {}
        if (key := f"adapted {own['key']}") not in kept:
            columns = [products(stack(models, "vector"), probe) for probe in own["model_probes"]]
            kept[key] = np.column_stack(columns) * own["model_lengths"]
        along = products(own["test_probes"], test["vector"]) * own["test_lengths"] / test["length"]
        return cosines_without(cosines, kept[key], along, own["shares"])

    def _shared_channel(self, models: Sequence[Arrays], test: Arrays) -> np.ndarray:
        """What adaptation has taken out of the score must not be discounted again."""
        channels = stack(models, "channel")
        cosines = channels @ test["channel"]
        if not self.adaptation:
            return cosines
        common, share = self.adaptation["channel"][:, None], self.adaptation["shares"][:1]
        return cosines_without(cosines, channels @ common, test["channel"] @ common, share)

    def _describe(
        self, frames: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[Arrays, np.ndarray] | None:
        """A test's arrays, and its vector's coordinates along the shrunk directions."""
        if self.aligner is None or not len(frames):
            return None
        options, state = self.options, self.state
        counts, sums, difference, fit = self.aligner.statistics(frames, options.sharpness, weights)
        shares = self.aligner.ubm.weights
        plain = compensation.supervectors(counts, sums, shares, options.relevance) - state["mean"]
        chance = compensation.supervectors(counts, difference, shares, options.relevance)
        size = np.linalg.norm(plain) + np.float32(1e-20)
        vector = quantise(plain / size)
        along = products(state["directions"], vector)
        length, likeness = compensation.shrunk_length(along, state["gains"], 1), 0
        if options.cohort:
            cosines = products(state["cohort"], vector) / length
            likeness = np.sort(cosines)[-options.cohort :].mean()
        test = {
            "vector": vector,
            "length": np.array(length),
            "likeness": np.array(likeness, float),
            "typicality": np.array(fit),
            "size": np.log(size * length),
            "consistency": np.log(size * length / (np.linalg.norm(chance) + 1e-20)),
            "channel": unit((along * state["gains"])[:CHANNEL_DIRECTIONS]).astype(np.float32),
            "voice": unit(along @ state["voice"]).astype(np.float32),
            "frames": np.array(len(frames)),
            "overlap": np.array(overlap_probability(state["overlap"], counts)),
        }
        return test, along
