from django.contrib.sessions.backends.db import SessionStore

from jobs.schedule import every


@every(3600)
def forget_ended_sessions() -> None:
    SessionStore.clear_expired()
