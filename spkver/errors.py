"""The error that a user can fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class SpkverError(Exception):
    """A mistake in the input or the set-up. The message names the cause and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence for a misspelt name: the nearest known one, or else all of them."""
    choices = sorted(known)
    if nearest := get_close_matches(name.lower(), choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none to choose from."
