"""The paper's editor: a language model corrects the base response, then writes it with and without the target."""

import hashlib
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from string import Template
from typing import Any

from clients.chat import ChatClient, json_object
from errors import EndpointError
from inference.responses import Response
from studies.reports.sections import MAX_REPORT_CHARACTERS
from training.pairs.config import PairConfig
from training.pairs.editing import Task, Versions
from training.pairs.models import EditorAnswer, PairSet

VERSIONS = ("with_finding", "without_finding")
_STRING = {"type": "string"}


@dataclass(frozen=True)
class EditorPrompt:
    prompt: str
    schema: dict[str, Any]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.prompt.encode()).hexdigest()


@dataclass(frozen=True)
class LlmEditor:
    client: ChatClient
    pair_set: PairSet
    recipe: PairConfig
    pulse: Callable[[], None]
    """Called after each answer. It is where a cancelled job stops."""

    def __call__(self, tasks: Sequence[Task]) -> list[Versions | None]:
        corrected = map(_response, self._ask([self._correction(task) for task in tasks]))
        drafts = {index: draft for index, draft in enumerate(corrected) if draft}
        contrasts = self._ask([self._contrast(tasks[index], draft) for index, draft in drafts.items()])
        edited: list[Versions | None] = [None] * len(tasks)
        for index, answer in zip(drafts, contrasts, strict=True):
            stating, silent = (_response(answer.get(key)) for key in VERSIONS)
            if stating and silent:
                edited[index] = Versions(stating.text, silent.text)
        return edited

    def _correction(self, task: Task) -> EditorPrompt:
        draft = _fields(Response.parse(task.base))
        prompt = Template(self.recipe.correction_prompt).safe_substitute(report=task.report, draft=json.dumps(draft))
        return EditorPrompt(prompt, _object(dict.fromkeys(draft, _STRING)))

    def _contrast(self, task: Task, corrected: Response) -> EditorPrompt:
        draft = _fields(corrected)
        prompt = Template(self.recipe.contrast_prompt).safe_substitute(
            draft=json.dumps(draft),
            target=_claimed(task),
            sentence=task.wording.statement,
            denial=_what_to_deny(task),
            documented=_what_must_stay(task),
        )
        return EditorPrompt(prompt, _object(dict.fromkeys(VERSIONS, _object(dict.fromkeys(draft, _STRING)))))

    def _ask(self, questions: Sequence[EditorPrompt]) -> list[dict[str, Any]]:
        """Each answer is stored as it comes, also those still on their way when another request fails."""
        stored = self.pair_set.editor_answers.filter(prompt_digest__in={question.digest for question in questions})
        answers = dict(stored.values_list("prompt_digest", "answer"))
        unasked = {question.digest: question for question in questions if question.digest not in answers}
        pool, failure = ThreadPoolExecutor(self.client.concurrency), None
        try:
            requests = {pool.submit(self._complete, question): digest for digest, question in unasked.items()}
            for request in as_completed(requests):
                if request.cancelled():
                    continue
                if isinstance(error := request.exception(), EndpointError):
                    failure = failure or error
                    for waiting in requests:
                        waiting.cancel()
                    continue
                digest = requests[request]
                answers[digest] = request.result()
                row = EditorAnswer(pair_set=self.pair_set, prompt_digest=digest, answer=answers[digest])
                EditorAnswer.objects.bulk_create([row], ignore_conflicts=True)
                self.pulse()
        finally:
            pool.shutdown(cancel_futures=True)
        if failure:
            raise EndpointError(f"{failure} The pairs made so far are kept.") from failure
        return [json_object(answers[question.digest]) or {} for question in questions]

    def _complete(self, question: EditorPrompt) -> str:
        messages = [{"role": "user", "content": question.prompt}]
        return _storable(self.client.complete(messages, question.schema, temperature=0) or "")


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _fields(response: Response) -> dict[str, str]:
    reasoning = {"reasoning": response.trace} if response.trace else {}
    return reasoning | {"findings": response.findings, "impression": response.impression}


def _response(fields: object) -> Response | None:
    if not isinstance(fields, dict):
        return None
    parts = [fields.get(key) or "" for key in ("findings", "impression", "reasoning")]
    if not all(isinstance(part, str) for part in parts) or sum(map(len, parts)) > MAX_REPORT_CHARACTERS // 2:
        return None
    response = Response(*(_storable(part).strip() for part in parts))
    return response if response.report else None


def _storable(text: str) -> str:
    """No database takes a NUL or half a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _claimed(task: Task) -> str:
    return " and ".join(
        "possible " * claim.hedged + task.vocabulary.noun(claim.subtype) for claim in task.wording.claims
    )


def _what_to_deny(task: Task) -> str:
    if task.wording.denies and not task.documented.beside(task.target):
        return f'"without_finding" has "{task.wording.denial}" in that place.'
    return '"without_finding" adds no denial.'


def _what_must_stay(task: Task) -> str:
    beside = " and ".join(map(task.vocabulary.noun, task.documented.beside(task.target)))
    if not beside:
        return f'"without_finding" states no {task.vocabulary.noun(task.target.finding)} of any grade or side.'
    if task.documented.states(task.target):
        return f"The radiologist also documented {beside}. Both versions keep that."
    return f'The radiologist documented {beside}. "without_finding" keeps that, and "with_finding" replaces it.'
