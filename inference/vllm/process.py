"""A server that lives as long as the job that needs it, on the cards that the job was given."""

import os
import re
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from errors import UserError

MODEL = "{model}"
KEEPER = Path(__file__).with_name("keeper.py")
_AN_ERROR = re.compile(r"(?<!\S)[\w.]*[Ee]rror: .+")  # Not one that a warning quotes.


def command_words(command: str) -> list[str]:
    """It is split as a shell would, but no shell runs it."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UserError(f"Cannot read OVERREAD_VLLM_COMMAND ({error}). Check its quotes.") from error
    if not any(MODEL in word for word in words):
        raise UserError(f"OVERREAD_VLLM_COMMAND lacks {MODEL}. Give a command such as `vllm serve {MODEL}`.")
    if not shutil.which(words[0]):
        raise UserError(f"OVERREAD_VLLM_COMMAND names {words[0]}, which is no program here. Give its whole path.")
    return words


class OwnServer:
    def __init__(self, command: str, folder: Path, options: Sequence[str], logs: Path) -> None:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url, self.key = f"http://127.0.0.1:{port}/v1", secrets.token_urlsafe()
        self.command = [word.replace(MODEL, str(folder)) for word in command_words(command)]
        self.command += ["--host", "127.0.0.1", "--port", str(port), *options]
        self.log = logs / f"vllm-{os.getpid()}-{port}.log"
        self.has_answered = self.was_lost = False
        self._keeper: subprocess.Popen[bytes] | None = None

    def keep_running(self) -> None:
        """Starts it, and again if it has ended. One that ends without ever answering would only do so again."""
        if self._keeper and self._keeper.poll() is None:
            return
        if self._keeper and not self.has_answered:
            raise UserError(
                f"The vLLM server ended as it started ({self._last_words()}). Its log is {self.log}. "
                "Check OVERREAD_VLLM_COMMAND."
            )
        self.stop()
        # The cards come with CUDA_VISIBLE_DEVICES, which the worker has set for this job.
        environment = {"VLLM_NO_USAGE_STATS": "1", **os.environ}
        environment |= {"VLLM_API_KEY": self.key, "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "True"}
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", KEEPER, *self.command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
        self.has_answered = False

    def stop(self) -> None:
        """Returns once the cards are free. The log is kept only if something went wrong."""
        if self._keeper:
            self._keeper.communicate()
            self._keeper = None
        if self.has_answered and not self.was_lost:
            self.log.unlink(missing_ok=True)

    def _last_words(self) -> str:
        """The first error is the cause: the processes above the one that failed then report that it did."""
        text = self.log.read_text(errors="replace").strip()
        error = _AN_ERROR.search(text)
        return (error[0] if error else text.rpartition("\n")[2])[:300].rstrip(".") or "it said nothing"
