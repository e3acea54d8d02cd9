"""Finding a backbone's files, by folder or by hub name. `name@commit` is one revision of it."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from errors import UserError
from storage.disk_cache import cache_key

# Weights and tokenizers only: nothing that is unpickled or run.
HUB_FILES = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"]
SECONDS_FOR_THE_HUB = 10
LLAVA_RAD = "microsoft/llava-rad"


def name_and_revision(backbone: str) -> tuple[str, str]:
    found = re.fullmatch(r"(.+)@([0-9a-f]{40})", backbone)
    return (found[1], found[2]) if found else (backbone, "")


def at_revision(backbone: str, revision: str) -> str:
    return f"{backbone}@{revision}" if revision else backbone


def pinned(backbone: str) -> str:
    """A hub name with the commit that this machine has, or else fetches. A folder stays as it is."""
    if name_and_revision(backbone)[1] or Path(backbone).expanduser().is_dir():
        return backbone
    return at_revision(backbone, _with_config(backbone).name)  # The hub's cache names a snapshot by its commit.


def _with_config(backbone: str) -> Path:
    refuse_unconverted(backbone)
    return fetch(backbone, ["config.json"], lambda folder: (folder / "config.json").exists())


def architecture_of(backbone: str) -> str:
    """Its `model_type`, for which no weights are downloaded."""
    return str(read_config(_with_config(backbone) / "config.json").get("model_type", "nameless"))


def locate(backbone: str, also_needed: Sequence[str] = ("tokenizer_config.json",)) -> Path:
    """The backbone's folder, downloaded first if it is a hub name that this machine does not have yet."""
    refuse_unconverted(backbone)
    folder = fetch(backbone, HUB_FILES, lambda folder: not _missing_files(folder, also_needed))
    if missing := _missing_files(folder, also_needed):
        raise UserError(f"{backbone} lacks {missing[0]}. Give a whole model in transformers' format, with safetensors.")
    return folder


def locate_without_weights(backbone: str) -> Path:
    small_files = [pattern for pattern in HUB_FILES if pattern != "*.safetensors"]
    return fetch(backbone, small_files, lambda folder: (folder / "tokenizer_config.json").exists())


def refuse_unconverted(backbone: str) -> None:
    if backbone.lower() == LLAVA_RAD or (Path(backbone).expanduser() / "non_lora_trainables.bin").exists():
        source = "" if backbone.lower() == LLAVA_RAD else f" --source {backbone}"
        raise UserError(
            f"{backbone} is published in parts. Run `overread convert_llava_rad FOLDER{source}`, "
            "then give FOLDER as the backbone."
        )


def is_llava_rad(backbone: str) -> bool:
    """Whatever the folder that it was converted into is called."""
    return (Path(backbone) / "config.json").is_file() and architecture_of(backbone) == "llava"


def _missing_files(folder: Path, also_needed: Sequence[str]) -> list[str]:
    index = folder / "model.safetensors.index.json"
    weights = read_config(index).get("weight_map", {}).values() if index.exists() else ["model.safetensors"]
    needed = ("config.json", *sorted(set(weights)), *also_needed)
    return [name for name in needed if not (folder / name).exists()]


def read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text()))
    except FileNotFoundError as error:
        raise UserError(f"{path.parent} lacks {path.name}. Give the folder that holds the model's files.") from error
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"Cannot read {path} ({gist(error)}). Download or copy it again.") from error


def fetch(source: str, files: Sequence[str], is_whole: Callable[[Path], bool]) -> Path:
    """A folder as it is, or a hub name's copy on this machine, with the files that match these patterns."""
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    name, revision = name_and_revision(source)
    if folder.exists() or not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        raise UserError(f"There is no folder {source}. Give a model's folder or its hub name.")

    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):
        folder = Path(
            snapshot_download(name, revision=revision or None, allow_patterns=list(files), local_files_only=True)
        )
        if is_whole(folder):
            return folder
    return _download(name, revision or None, files)


def _download(name: str, revision: str | None, files: Sequence[str]) -> Path:
    from huggingface_hub import errors, model_info, snapshot_download
    from huggingface_hub.utils import disable_progress_bars, httpx

    if not sys.stderr.isatty():
        disable_progress_bars()
    try:
        # A download would wait for ever on a firewall that stays silent.
        model_info(name, revision=revision, timeout=SECONDS_FOR_THE_HUB)
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(files)))
    except errors.GatedRepoError as error:
        raise UserError(
            f"{name} is gated. Accept its terms at https://huggingface.co/{name}, then set HF_TOKEN for the worker "
            "to a token of that account."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise UserError(
            f"Neither the hub nor this machine has {name} at the commit {revision}. Copy that snapshot into the hub's "
            "cache here: a model's adapter fits no other weights."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise UserError(
            f"The hub has no model {name}, nor is it a folder. Check the name, or set HF_TOKEN if it is private."
        ) from error
    except (OSError, httpx.HTTPError) as error:
        if getattr(error, "errno", None):
            raise
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        cause = f"the hub answered {response.status_code}" if response else "the hub cannot be reached"
        raise UserError(
            f"Cannot download {name}: {cause}. Check the network and HF_TOKEN (a gated model needs its terms "
            "accepted), or give a folder that holds it."
        ) from error


def gist(error: Exception) -> str:
    """The first sentence of a library's message."""
    return re.split(r"\.\s|\n", str(error).strip(), maxsplit=1)[0].rstrip(".")[:200]


def fingerprint(folder: Path) -> str:
    """Changes when the files do, without reading gigabytes."""
    files = sorted(path for path in folder.iterdir() if path.is_file())
    return cache_key(*((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files))
