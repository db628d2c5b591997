"""What a plugin implements, what it is handed, and how it is found."""

from spkver.plugin.interfaces import PitchModel, Plugin, Scorer, Subsystem, Tracker
from spkver.plugin.options import Names, Options
from spkver.storage import Arrays

__all__ = ["Arrays", "Names", "Options", "PitchModel", "Plugin", "Scorer", "Subsystem", "Tracker"]
