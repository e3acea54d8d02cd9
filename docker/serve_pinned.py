"""`vllm serve MODEL[@COMMIT] ...`, from one snapshot of the hub's cache.

Given a hub name, vLLM would fetch its newest commit at each start, and make that the cache's default for the workers
too. Given the snapshot's folder it does neither, and tells Overread which commit it holds.
"""

import os
import sys
from pathlib import Path

from huggingface_hub import snapshot_download, try_to_load_from_cache

NOT_NEEDED = ["original/*", "metal/*", "onnx/*", "*.bin", "*.pth", "*.gguf"]


def folder_of(model: str) -> str:
    if Path(model).is_dir():
        return model
    name, _, commit = model.partition("@")
    if not commit and isinstance(cached := try_to_load_from_cache(name, "config.json"), str):
        commit = Path(cached).parent.name
    return snapshot_download(name, revision=commit or None, ignore_patterns=NOT_NEEDED)


if __name__ == "__main__":
    model, *options = sys.argv[1:]
    os.execvp("vllm", ["vllm", "serve", folder_of(model), "--served-model-name", model.partition("@")[0], *options])
