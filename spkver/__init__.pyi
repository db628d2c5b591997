# The public API. Anything that is not named here is private, and may change in any release.

# ruff: noqa: I001

# Using spkver
from .errors import SpkverError as SpkverError
from .evaluation.metrics import evaluate as evaluate
from .stages.applying import score as score
from .stages.launch import run as run
from .stages.sweeping import sweep as sweep
from .system.tracking import track_pitch as track_pitch
from .system.verifier import Verdict as Verdict
from .system.verifier import Verifier as Verifier
from .system.voiceprint import Voiceprint as Voiceprint
from .stages.fuse_files import fuse as fuse
from .stages.report.compare import compare as compare
from .stages.report.files import evaluate_files as evaluate_files
from .stages.adapting import adapt as adapt
from .stages.embedding import embed as embed
from .system.adapting import Adaptation as Adaptation
from .system.rttm import write_rttm as write_rttm
from .system.searching import Match as Match
from .system.searching import Ranking as Ranking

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
from .plugin.options import AfterTraining as AfterTraining
from .plugin.options import OnlyScoring as OnlyScoring
from .plugin.recording import Recording as Recording
from .plugin.training import Stored as Stored
from .plugin.training import TrainingSet as TrainingSet

# Writing a stage script
from .errors import suggest as suggest
from .stages.experiment import Experiment as Experiment
from .runner.shards import open_store as open_store
from .runner.task import Task as Task
