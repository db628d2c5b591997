# The public API. Anything that is not named here, or inside a package named here, is private.

# ruff: noqa: I001

# Using spkver
from .errors import SpkverError as SpkverError
from .evaluation.metrics import evaluate as evaluate
from .system.tracking import track_pitch as track_pitch
from .system.verifier import Verdict as Verdict
from .system.verifier import Verifier as Verifier
from .system.voiceprint import Voiceprint as Voiceprint

# Writing a plugin
from .plugin.hookspecs import hookimpl as hookimpl
from .pitch.contour import Contour as Contour
from .pitch.track import PitchTrack as PitchTrack
from .plugin import Arrays as Arrays
from .plugin import Names as Names
from .plugin import Options as Options
from .plugin import PitchModel as PitchModel
from .plugin import Subsystem as Subsystem
from .plugin import Tracker as Tracker
from .plugin.recording import Recording as Recording
from .plugin.training import Stored as Stored
from .plugin.training import TrainingSet as TrainingSet

# Writing a stage script
from .errors import suggest as suggest
from .runner.experiment import Experiment as Experiment
from .runner.shards import open_store as open_store
from .runner.task import Task as Task

# Building blocks for plugins, stage scripts and notebooks
from . import cepstral as cepstral
from . import channels as channels
from . import data as data
from . import evaluation as evaluation
from . import pitch as pitch
from . import scoring as scoring
from . import stages as stages
from . import storage as storage
from . import system as system
from . import testing as testing
