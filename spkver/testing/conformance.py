"""What spkver expects of any plugin, as checks that `spkver plugins check` or pytest can run.

@pytest.mark.parametrize("check", checks(Mine()), ids=str)
def test_conformance(check):
    check()
"""

from collections.abc import Callable
from dataclasses import dataclass

from spkver.plugin import PitchModel, Subsystem, Tracker
from spkver.testing.scorers import ScorerChecks
from spkver.testing.trackers import TrackerChecks


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[], str | None]

    def __call__(self) -> str:
        """Raise an error that says what is wrong, or return what was measured, if anything."""
        return self.run() or ""

    def __str__(self) -> str:
        return self.name


def checks(plugin: Tracker | PitchModel | Subsystem) -> list[Check]:
    """The checks for a plugin of this kind. Nothing runs until one is called."""
    suite = TrackerChecks(plugin) if isinstance(plugin, Tracker) else ScorerChecks(plugin)
    methods = [name for name in vars(type(suite)) if name.startswith("check_")]
    return [
        Check(name[len("check_") :].replace("_", " "), getattr(suite, name)) for name in methods
    ]
