import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from spkver.cli import app
from spkver.runner.fingerprint import checksum
from spkver.runner.store import Store


def store_command(*args):
    result = CliRunner().invoke(app, ["store", *map(str, args)], catch_exceptions=False)
    return result.stdout


def test_neighbours_share_work_and_its_disk_space(toy):
    first, second = toy.run("a"), toy.run("b", offset=1)
    assert toy.trainings() == 1
    assert (first / "data/state.safetensors").samefile(second / "data/state.safetensors")
    assert (second / "system.spkver").read_text() == "la 1"


def test_going_back_to_an_earlier_setting_runs_nothing_and_prints_the_same(toy, capsys, caplog):
    toy.run(size=1)
    printed = capsys.readouterr().out
    toy.run(size=2)
    capsys.readouterr(), caplog.clear()
    toy.run(size=1)
    assert toy.trainings() == 2
    assert capsys.readouterr().out == printed
    assert caplog.text.count("reused from the store") == 2


def test_a_task_that_does_not_promise_to_be_shareable_is_not_shared(toy, caplog):
    toy.run("a")
    caplog.clear()
    toy.run("b")
    assert "(finish): done in" in caplog.text
    shutil.rmtree(toy.exp)
    caplog.clear()
    toy.run("a")
    assert "(finish): done in" in caplog.text


def test_work_made_from_a_file_that_has_changed_is_not_reused(toy):
    toy.run("a")
    toy.corpus.write_text("lo!")
    assert (toy.run("b") / "data/words").read_text() == "lo!"


def test_an_experiment_is_whole_alone_and_brings_its_work_to_a_new_store(toy):
    toy.run()
    elsewhere = toy.root / "elsewhere" / "copy"
    shutil.copytree(toy.exp, elsewhere, copy_function=shutil.copyfile)
    shutil.rmtree(toy.root / "exp")
    assert toy.status(elsewhere) == ["done", "done"]
    toy.run(elsewhere, size=2)
    toy.run(elsewhere, size=1)
    assert toy.trainings() == 2


def test_editing_an_experiment_changes_neither_the_store_nor_a_neighbour(toy):
    first, second = toy.run("a"), toy.run("b")
    with (first / "data/words").open("a") as words:
        words.write("edited")
    assert (second / "data/words").read_text() == "la"
    assert (toy.run("c") / "data/words").read_text() == "la"
    assert toy.trainings() == 1


def test_a_shared_file_is_read_only_and_damage_to_it_is_never_passed_on(toy):
    state = toy.run("a") / "data/state.safetensors"
    sound, times = state.read_bytes(), state.stat()
    assert not times.st_mode & 0o222
    state.chmod(0o644)
    state.write_bytes(sound[:-1] + b"!")
    os.utime(state, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert (toy.run("b") / "data/state.safetensors").read_bytes() == sound
    assert toy.trainings() == 2


@pytest.mark.parametrize("part", ["files", "work"])
def test_a_damaged_store_only_costs_time(toy, part):
    toy.run("a")
    for file in (toy.store / part).iterdir():
        file.unlink()
        file.write_text("{")
    assert (toy.run("b") / "system.spkver").read_text() == "la 0"
    assert toy.trainings() == 2


def test_only_the_owner_may_read_the_store(toy):
    toy.run("a")
    assert stat.S_IMODE(toy.store.stat().st_mode) == 0o700
    toy.store.chmod(0o755)
    toy.run("b")
    assert stat.S_IMODE(toy.store.stat().st_mode) == 0o700


@pytest.mark.parametrize("obstacle", ["a file", "another owner"])
def test_an_experiment_keeps_its_own_store_if_it_must(toy, monkeypatch, caplog, obstacle):
    toy.store.parent.mkdir()
    if obstacle == "a file":
        toy.store.touch()
    else:
        toy.store.mkdir()
        lstat = type(toy.store).lstat

        def as_anothers(path):
            status = list(lstat(path))
            status[stat.ST_UID] += path == toy.store
            return os.stat_result(status)

        monkeypatch.setattr(type(toy.store), "lstat", as_anothers)
    for size in (1, 2, 1):
        toy.run(size=size)
    assert "Cannot share work" in caplog.text
    assert toy.trainings() == 2
    assert toy.store.is_file() or not list(toy.store.iterdir())
    assert ".spkver/store holds" in store_command(toy.exp)


def test_a_store_can_be_named_and_leaves_a_folder_of_the_users_alone(toy, monkeypatch):
    mine = toy.root / "mine"
    (mine / "files").mkdir(parents=True)
    (mine / "files" / "thesis.tex").write_text("precious")
    mode = mine.stat().st_mode
    toy.run(toy.root / "here" / "a", store=str(mine))
    monkeypatch.setenv("SPKVER_STORE", str(mine))
    toy.run(toy.root / "there" / "b")
    assert toy.trainings() == 1
    assert "Freed" in store_command("--free")
    assert (mine / "files" / "thesis.tex").read_text() == "precious"
    assert mine.stat().st_mode == mode


def test_freeing_deletes_only_what_no_experiment_needs(toy):
    toy.run("a", size=50)
    toy.run("a", size=1)
    toy.run("b", size=2).rename(toy.root / "exp" / "renamed")
    assert "No experiment needs 40" in store_command(toy.root / "exp")
    assert "Freed 40" in store_command(toy.root / "exp", "--free")
    assert "All of it is in use" in store_command(toy.exp)
    toy.run("c", size=1), toy.run("d", size=2)
    assert toy.trainings() == 3
    assert (toy.run("a", size=50) / "data/words").read_text() == "la" * 50
    assert toy.trainings() == 4


def test_the_store_can_be_filled_read_and_freed_at_the_same_time(tmp_path):
    def use(number):
        store, file = Store.open(tmp_path / "store", tmp_path / "own"), tmp_path / f"{number}.txt"
        file.write_text(str(number % 3))
        store.put(file, checksum(file))
        store.note(str(number % 3), {"text": checksum(file)})
        if number % 5 == 0:
            store.free(needed=[])
        copy = file.with_suffix(".copy")
        return not store.get(checksum(file), copy) or copy.read_text() == str(number % 3)

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(use, range(300)))
    assert not (tmp_path / "own").exists()


def test_two_runs_may_fill_the_store_at_once(lab, reference, read_scores):
    runs = [lab.start("--exp", lab.root / name, "--jobs", 1) for name in ("a", "b")]
    for run in runs:
        message = run.communicate()[1]
        assert run.returncode == 0, message
    assert read_scores(lab.root / "a") == reference
    assert read_scores(lab.root / "b") == reference
