"""The training speakers, as a plugin sees them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from pydantic import Field

from spkver.plugin.options import Options
from spkver.plugin.recording import Recording
from spkver.storage import Arrays

Item = TypeVar("Item")
Result = TypeVar("Result")


class Stored(Protocol):
    """A result that lies on disk. It is cheap to send to a worker."""

    def load(self) -> Arrays | None: ...


class Augmentation(Options):
    """How training copies are made. Subsystems with the same values share the same copies."""

    pieces: int = Field(4000, ge=10, description="Pieces to train on, copies included.")
    copies: float = Field(4, ge=1, description="The most copies of one piece, itself included.")
    speeds: bool = Field(True, description="Make more speakers by changing the speed.")
    channels: float = Field(0.5, ge=0, le=1, description="The share of copies with a new channel.")
    overlaps: float = Field(0.2, ge=0, le=1, description="The share with a second talker.")


class TrainingSet(ABC):
    """Recordings with their speakers. Work on it runs in parallel, and is streamed from disk."""

    seed: int

    @property
    @abstractmethod
    def speakers(self) -> list[str]:
        """The speaker of each recording."""

    @property
    @abstractmethod
    def overlapped(self) -> list[bool]:
        """Whether a second talker was mixed into each recording, as only `copies` does."""

    @property
    @abstractmethod
    def seconds(self) -> float: ...

    @abstractmethod
    def sample(self, seconds: float, each: int = 1) -> "TrainingSet":
        """At most about `seconds` of recordings, drawn `each` at a time from every speaker.

        Long recordings are cropped first, as more speakers teach more than more of a few.
        """

    @abstractmethod
    def wideband(self) -> "TrainingSet":
        """The recordings that are wider than the telephone band. There may be none."""

    @abstractmethod
    def copies(self, augmentation: Augmentation | None = None) -> "TrainingSet":
        """Pieces of the recordings, most of them at another speed or through another channel.

        A speaker at another speed counts as another speaker. Each copy has its own `name`.
        """

    @abstractmethod
    def compute(self, function: Callable[[Recording], Arrays | None]) -> list[Stored]:
        """`function` of each recording, kept on disk until training ends. `.load()` reads one."""

    @abstractmethod
    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """`function` of each item, in order: for EM statistics, say."""

    @abstractmethod
    def keep(self, function: Callable[[Item], Arrays], items: Sequence[Item]) -> list[Stored]:
        """Like `map`, for large results. They are kept on disk until training ends."""
