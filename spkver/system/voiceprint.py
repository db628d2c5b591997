"""A speaker's models, and the file that holds them."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from spkver.storage import Arrays, as_array, nest, save_arrays, unnest
from spkver.system import format1, sides
from spkver.system.files import check_replaceable, read_stored


@dataclass(frozen=True, eq=False)
class Voiceprint:
    """A speaker's models, for the one system that made them."""

    system: str
    """That system's identity."""
    models: dict[str, Arrays]
    side: np.ndarray = field(default_factory=sides.UNKNOWN.copy)
    """What the calibration knows of the enrolment, such as its length."""

    def save(self, file: str | PathLike[str], force: bool = False) -> None:
        """Only the owner may read the file. Without `force`, no other content is replaced."""
        arrays = {"voiceprint": as_array({"system": self.system, "models": list(self.models)})}
        for name, model in self.models.items():
            arrays |= nest(f"models/{name}", model)
        arrays["side"] = self.side
        if not force:
            check_replaceable(Path(file), arrays, "voiceprint")
        save_arrays(Path(file), arrays, private=True)

    @classmethod
    def load(cls, file: str | PathLike[str]) -> Self:
        remedy = "is not a voiceprint. Make one with `spkver enroll`."
        with read_stored(Path(file), "voiceprint", remedy) as (header, arrays, version):
            models = {name: unnest(f"models/{name}", arrays) for name in header["models"]}
            if version == 1:
                format1.upgrade_models(models)
                return cls(str(header["system"]), models)
            return cls(str(header["system"]), models, arrays["side"])
