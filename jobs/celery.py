from celery import Celery
from django.conf import settings

RUN_JOB = "jobs.run"


def transport_options() -> dict[str, float]:
    """Without these limits, a page that launches a job would hang for as long as Redis stays silent."""
    is_redis = settings.BROKER_URL.startswith("redis")
    return {"socket_connect_timeout": 3, "socket_timeout": 10, "socket_keepalive": True} if is_redis else {}


app = Celery("overread", fixups=[])  # Its fix-up for Django would put the working folder on the path.
app.add_defaults(
    lambda: {
        "broker_url": settings.BROKER_URL,
        "broker_transport_options": transport_options(),
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "task_ignore_result": True,
        "task_publish_retry_policy": {"max_retries": 1},
        # A busy worker must not hold a job that an idle one could take.
        "task_acks_late": True,
        "worker_prefetch_multiplier": 1,
        "worker_enable_remote_control": False,
    }
)
