"""`python -m training.trainer FOLDER`, alone or under `accelerate launch` or `torchrun`."""

import argparse
import os
import sys
import threading
import time
from pathlib import Path

from errors import known_cause
from storage.disk_cache import DiskCache
from training.trainer.folder import RunFolder, write_json
from training.trainer.loop import Trainer

IS_FIRST_PROCESS = os.environ.get("RANK", "0") == "0"


class FileWatcher:
    """Logs to standard error, and leaves the first process's progress in the folder for whoever started it."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.written = folder, 0.0

    def progress(self, activity: str, done: int = 0, total: int = 0) -> None:
        if IS_FIRST_PROCESS and time.monotonic() - self.written > 1:
            write_json(self.folder.status_file, {"activity": activity, "done": done, "total": total})
            self.written = time.monotonic()

    def log(self, text: str) -> None:
        print(text, file=sys.stderr)


def end_with_input() -> None:
    """torchrun gives each process a session of its own, which no signal to the job's process group reaches."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train an exported run. Stopped and run again, it resumes.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, help="for image features and reference scores (default: in the folder)")
    parser.add_argument("--cache-gb", type=float, default=100)
    parser.add_argument("--backbone", help="where the run's backbone lies on this machine")
    parser.add_argument("--end-with-input", action="store_true", help="stop when standard input closes")
    arguments = parser.parse_args()
    if arguments.end_with_input:
        threading.Thread(target=end_with_input, daemon=True).start()
    folder = RunFolder(arguments.folder.resolve())
    cache = DiskCache(arguments.cache or folder.path / "cache", int(arguments.cache_gb * 2**30))
    try:
        if not folder.result_file.exists():
            Trainer(folder, cache, FileWatcher(folder), arguments.backbone).run()
        if IS_FIRST_PROCESS:
            folder.zip_result()
    except Exception as error:
        if (cause := known_cause(error)) is None:
            raise
        sys.exit(f"Error: {cause}")


if __name__ == "__main__":
    main()
