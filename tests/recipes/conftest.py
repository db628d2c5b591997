import pytest

SMALL_SYSTEM = """
subsystems: [pitch]
pitch: {tracker: autocorr, model: [ltm]}
"""


@pytest.fixture
def run_recipe(cli, tmp_path):
    """Run a recipe into `tmp_path / "exp"`, by default with a system that is quick to train."""
    (tmp_path / "small.yaml").write_text(SMALL_SYSTEM)

    def run(recipe, *args, system=tmp_path / "small.yaml", settings=(), **options):
        sets = [word for setting in settings for word in ("--set", setting)]
        common = ["--exp", tmp_path / "exp", "--system", system, "--jobs", 1]
        return cli("run", recipe, *common, *sets, *args, **options)

    return run


@pytest.fixture
def table(tmp_path):
    """The fields of each line of a file in the experiment."""
    return lambda name: [
        line.split() for line in (tmp_path / "exp" / name).read_text().splitlines()
    ]
