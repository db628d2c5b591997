"""The path from which the manual has plugins import `Embedding`. No code here uses it."""

from spkver.parts.embedding import Embedding

__all__ = ["Embedding"]
