"""Finding a network's file: on disk, or in a Hugging Face repository."""

import hashlib
import logging
import re
from pathlib import Path

from spkver import SpkverError

log = logging.getLogger("spkver.onnx")

DEFAULT_MODEL = "csukuangfj/speaker-embedding-models@0743f301363dec56491a490f6d6cbc9d67f9a3bf"
DEFAULT_FILE = "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
DEFAULT_SHA256 = "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2"
REPOSITORY = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>\S+))?")


def is_local(model: str) -> bool:
    return model.lower().endswith(".onnx")


def locate(model: str, file: str | None = None) -> Path:
    """A `.onnx` file, or one from the repository `owner/name[@revision]`, fetched if need be."""
    if is_local(model):
        if not Path(model).is_file():
            raise SpkverError(f"onnx.model: there is no file {model}. Check the path.")
        return Path(model)
    if not (repository := REPOSITORY.fullmatch(model)):
        raise SpkverError(
            f"onnx.model: '{model}' is neither a file whose name ends in .onnx nor a Hugging Face "
            "repository. Write a repository as owner/name or owner/name@revision."
        )
    name, revision = repository.group("name", "revision")
    if model == DEFAULT_MODEL and file in (None, DEFAULT_FILE):
        return _default_network(name, revision)
    remedy = "Then give its path with --set onnx.model=FILE."
    return _download(name, revision, file or _only_network(name, revision), remedy)


def _default_network(name: str, revision: str) -> Path:
    """The copy that the user put in spkver's cache, or else the repository's."""
    import pooch

    path = pooch.os_cache("spkver") / "networks" / DEFAULT_FILE
    if not path.is_file():
        remedy = f"Then save it as\n  {path}\nor give its path with --set onnx.model=FILE."
        path = _download(name, revision, DEFAULT_FILE, remedy)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    if digest != DEFAULT_SHA256:
        raise SpkverError(
            f"{path.resolve()} is damaged, or is not the default network: its SHA-256 is {digest}, "
            f"not {DEFAULT_SHA256}. Delete it, and run again."
        )
    return path


def _download(name: str, revision: str | None, file: str, remedy: str) -> Path:
    from huggingface_hub import hf_hub_download, hf_hub_url

    log.info("Fetching %s from %s, unless it is in the cache", file, name)
    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:  # The client's errors share no base class.
        raise SpkverError(
            f"Could not download the speaker network: {_first_line(error)}\n"
            f"Fetch this file on a machine that can:\n"
            f"  {hf_hub_url(name, file, revision=revision)}\n{remedy}"
        ) from error


def _only_network(name: str, revision: str | None) -> str:
    files = sorted(filter(is_local, _list_files(name, revision)))
    if not files:
        raise SpkverError(f"onnx.model: '{name}' has no .onnx file. Name a repository with one.")
    if len(files) > 1:
        raise SpkverError(
            f"onnx.model: '{name}' has {len(files)} .onnx files. Choose one with "
            "--set onnx.file=NAME:\n  " + "\n  ".join(files)
        )
    return files[0]


def _list_files(name: str, revision: str | None) -> list[str]:
    """The repository's files or, without a connection, those that were downloaded before."""
    from huggingface_hub import list_repo_files, snapshot_download

    try:
        return list_repo_files(name, revision=revision)
    except Exception as error:
        try:
            folder = Path(snapshot_download(name, revision=revision, local_files_only=True))
        except (OSError, ValueError):
            raise SpkverError(
                f"onnx.model: could not list the files of '{name}': {_first_line(error)}\n"
                "Check the name, or fetch the network yourself and use --set onnx.model=FILE."
            ) from error
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*")]


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
