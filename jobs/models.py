import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

Result = dict[str, Any]
"""JSON. A job's page shows the keys `summary` (a sentence) and `url` (where to go next), if they are there."""


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting", "Running its stages"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Queue(models.TextChoices):
    CPU = "cpu"
    GPU = "gpu"
    DRAFTS = "drafts"
    EXCHANGE = "exchange"


ACTIVE = (State.QUEUED, State.RUNNING, State.WAITING)
STOPPED = (State.FAILED, State.CANCELLED)


def lapsed_before() -> datetime:
    """A process whose last heartbeat is older than this is taken for dead."""
    return timezone.now() - timedelta(seconds=settings.JOB_LAPSE_SECONDS)


class Job(models.Model):
    """The row is the truth about a piece of work; the broker only tells workers to look at it."""

    kind = models.CharField(max_length=60)
    title = models.TextField()
    arguments = models.JSONField(default=dict)
    queue = models.CharField(max_length=10, choices=Queue)
    gpus = models.PositiveSmallIntegerField(default=1, help_text="How many of its worker's cards it uses.")
    dataset_name = models.CharField(max_length=100, blank=True, db_index=True)
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="stages")
    stage_key = models.TextField(blank=True, help_text="By which its parent finds it again.")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    inline = models.BooleanField(default=False, help_text="Run by the command that made it, not by a worker.")

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    attempt = models.PositiveIntegerField(default=0, help_text="Raised by each claim, to fence out earlier ones.")
    deaths = models.PositiveSmallIntegerField(default=0, help_text="How often its worker died under it.")
    process = models.CharField(max_length=300, blank=True, help_text="host:pid of the latest claim.")
    heartbeat = models.DateTimeField(default=timezone.now)

    activity = models.TextField(blank=True)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    expected_end = models.DateTimeField(null=True, blank=True)

    result = models.JSONField(default=dict)
    notes = models.JSONField(default=list)
    error = models.TextField(blank=True)
    orphaned = models.BooleanField(default=False, help_text="What it made or needs has been deleted.")

    created = models.DateTimeField(auto_now_add=True)
    started = models.DateTimeField(null=True, blank=True)
    finished = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["parent", "stage_key"], condition=~models.Q(stage_key=""), name="one_stage_per_key"
            )
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("jobs:job", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    @property
    def can_retry(self) -> bool:
        return self.state in STOPPED and not self.orphaned

    @property
    def seconds_left(self) -> float | None:
        if self.state != State.RUNNING or self.expected_end is None:
            return None
        return max(0.0, (self.expected_end - timezone.now()).total_seconds())

    @property
    def seconds_taken(self) -> float | None:
        return ((self.finished or timezone.now()) - self.started).total_seconds() if self.started else None

    def at_work(self) -> "Job | None":
        """Whose progress to show: this job's while it runs, else that of a stage below it."""
        if self.state == State.WAITING:
            return Job.objects.filter(pk__in=self.family(), state=State.RUNNING).first()
        return self if self.state == State.RUNNING else None

    def root(self) -> "Job":
        return self.parent.root() if self.parent else self

    def family(self) -> list[int]:
        """The ids of this job and of every stage below it."""
        ids, generation = [], [self.pk]
        while generation:
            ids += generation
            generation = list(Job.objects.filter(parent__in=generation).values_list("pk", flat=True))
        return ids


class LogLine(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="log")
    time = models.DateTimeField(auto_now_add=True)
    text = models.TextField()


class WorkerQuerySet(models.QuerySet["Worker"]):
    def serving(self, queue: str) -> list["Worker"]:
        return [worker for worker in self.filter(heartbeat__gte=lapsed_before()) if queue in worker.queues]


class Worker(models.Model):
    """A worker's own word that it is alive. The embedded broker cannot ask it."""

    process = models.CharField(max_length=300, unique=True)
    queues = models.JSONField(default=list)
    gpus = models.JSONField(default=list, help_text="The cards that it owns, as CUDA names them.")
    gpu_fault = models.TextField(blank=True, help_text="Why torch could not use them when it started.")
    heartbeat = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()


class Routine(models.Model):
    """When the scheduler last called a function, and what went wrong then."""

    name = models.CharField(max_length=200, unique=True)
    last_run = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)


@dataclass(frozen=True)
class Plan:
    """A job that has not been recorded yet."""

    kind: str
    title: str
    queue: str
    arguments: dict[str, Any]
    told_apart_by: tuple[str, ...] = ()
    """The arguments that differ where one job has several stages of this kind."""
    incidental: tuple[str, ...] = ()
    """The arguments that may differ between two plans for the same work."""
    gpus: int = 1

    @property
    def stage_key(self) -> str:
        return json.dumps([self.kind, *(self.arguments[name] for name in self.told_apart_by)], sort_keys=True)

    def as_row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("kind", "title", "queue", "arguments", "gpus")}

    def is_done_by(self, job: Job) -> bool:
        names = {*self.arguments, *job.arguments}.difference(self.incidental)
        return all(self.arguments.get(name) == job.arguments.get(name) for name in names)
