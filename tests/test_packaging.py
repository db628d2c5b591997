import ast
import inspect
import re
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import spkver

ROOT = Path(__file__).parents[1]
TINY = "demo={train_speakers: 4, dev_speakers: 6, eval_speakers: 6, session_seconds: 6}"


def imports(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from ((file, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("layer", ["spkver", "plugins", "recipes"])
def test_no_layer_imports_the_plugins_and_only_recipes_import_recipes(layer):
    """One recipe may build on another, as `general` does on `librispeech`'s download."""
    forbidden = "spkver_plugins" if layer == "recipes" else "spkver_"
    assert not [found for found in imports(layer) if found[1].startswith(forbidden)]


def test_the_public_api_is_what_the_manual_shows():
    manual = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    for name in spkver.__all__:
        assert not inspect.ismodule(getattr(spkver, name))
        assert re.search(rf"(spkver\.|`){name}\b", manual), f"the manual does not show {name}"


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and those that only serve type hints count too."""
    graph = pytest.importorskip("grimp", reason="needs the lint extra").build_graph(
        "spkver", cache_dir=None
    )
    needs = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(needs).static_order())) > 50


def test_planning_a_run_loads_no_heavy_library(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "spkver", "run", "demo", "--dry-run"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not re.findall(r"\| +(numba|scipy|sklearn|polars|matplotlib)$", result.stderr, re.M)


def test_the_demo_runs_from_a_wheel(tmp_path):
    source, home = tmp_path / "source", tmp_path / "venv"
    for name in ("spkver", "plugins", "recipes"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "-wn", source], check=True, capture_output=True)
    (wheel,) = (source / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        tops = {name.split("/")[0] for name in names if ".dist-info" not in name}
        assert tops == {"spkver", "spkver_plugins", "spkver_recipes"}
        assert "spkver/py.typed" in names
        assert not [name for name in names if "__pycache__" in name]
        venv.create(home)
        (packages,) = home.glob("lib/*/site-packages")
        archive.extractall(packages)
    # The dependencies are borrowed. Paths in a .pth file do not activate the editable install.
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    shutil.rmtree(source)
    command = [home / "bin/python", "-m", "spkver", "run", "demo", "--set", TINY]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Synthetic" in result.stdout
    assert (tmp_path / "exp/demo/report/det.png").stat().st_size
