"""Resemblyzer's pretrained voice encoder as a subsystem. See docs/embeddings.md."""

from functools import cache

import spkver
from spkver.scoring.embedding import Embedding


@cache
def encoder():
    """Loaded once in each worker. spkver runs one for each core, so each takes one thread."""
    import torch
    from resemblyzer import VoiceEncoder

    torch.set_num_threads(1)
    return VoiceEncoder("cpu", verbose=False)


class Resemblyzer(Embedding):
    """Resemblyzer's 256-dimensional voice embedding."""

    name = "resemblyzer"

    def embed(self, audio):
        from resemblyzer import preprocess_wav

        if len(audio) < self.rate // 2 or not audio.any():
            return None
        speech = preprocess_wav(audio)
        return encoder().embed_utterance(speech) if len(speech) >= self.rate // 2 else None


@spkver.hookimpl
def spkver_subsystems():
    return [Resemblyzer]
