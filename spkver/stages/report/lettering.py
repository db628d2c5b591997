"""Fonts for users' names in figures, so that no character is drawn as a box."""

import re
from collections.abc import Iterable
from typing import Any

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

BASE_FONT = "DejaVu Sans"
"""It comes with matplotlib, and has Latin, Greek and Cyrillic letters."""
STAND_INS = r"(?i)last ?resort|blank"
"""Fonts that claim every character, and draw a box or nothing for it."""


class Lettering:
    """Finds installed fonts for the characters of `texts`."""

    def __init__(self, texts: Iterable[str]) -> None:
        base = FT2Font(font_manager.findfont(BASE_FONT))
        self.families = [BASE_FONT]
        self.missing = _lacking(base, set().union(*texts))
        # Matplotlib's own list of fonts lacks those that were installed after its first run.
        for path in sorted(font_manager.findSystemFonts(), key=_preference) if self.missing else []:
            self._try(path)

    def style(self) -> Any:
        """Matplotlib's settings, under which names are text and never TeX."""
        # Publishers refuse Type 3 fonts, but not every installed font can be embedded as Type 42.
        return {
            "font.size": 9,
            "font.family": self.families,
            "text.parse_math": False,
            "text.usetex": False,
            "pdf.fonttype": 42 if self.families == [BASE_FONT] else 3,
        }

    def name(self, text: str, substitute: str) -> str:
        """The text or, if no font has all of it, the substitute and what can be drawn of it."""
        if self.missing.isdisjoint(text):
            return text
        return f"{substitute} ({self.escaped(text)})"

    def escaped(self, text: str) -> str:
        """The text with a code such as `U+4E2D` for each character that no font has."""
        parts = [f" U+{ord(char):04X} " if char in self.missing else char for char in text]
        return " ".join("".join(parts).split())

    def _try(self, path: str) -> None:
        if not self.missing:
            return
        try:
            font = FT2Font(path)
            lacking = _lacking(font, self.missing)
            usable = font.scalable and not re.search(STAND_INS, font.family_name)
            if usable and lacking != self.missing:
                font_manager.fontManager.addfont(path)
                self.families.append(font.family_name)
                self.missing = lacking
        except (OSError, RuntimeError):  # A font that FreeType cannot read helps nobody.
            return


def _lacking(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if not font.get_char_index(ord(character))}


def _preference(path: str) -> tuple[bool, str]:
    return bool(re.search(r"(?i)bold|italic|oblique|light|thin|black|serif|mono", path)), path
