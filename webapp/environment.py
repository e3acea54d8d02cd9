from typing import Any
from zoneinfo import ZoneInfo

import environ
from django.core.exceptions import ImproperlyConfigured

NOTSET = environ.Env.NOTSET
SWITCH = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}


class Environment(environ.Env):
    """Stricter than django-environ, which reads "1e3" as 13, a misspelt "true" as false, and a key that starts with
    a dollar as the name of another variable. An empty variable counts as unset, as Docker Compose needs it to."""

    def get_value(self, var: str, cast: Any = None, default: Any = NOTSET, parse_default: bool = False) -> Any:
        if not (text := self.ENVIRON.get(var, "")):
            if default is NOTSET:
                raise ImproperlyConfigured(f"{var} is not set. The other settings need it.")
            return default
        try:
            if cast is bool:
                return SWITCH[text.lower()]
            return float(text) if cast is float else self.parse_value(text, cast)
        except (KeyError, ValueError):
            wanted = {bool: "on or off", int: "a whole number"}.get(cast, "a number")
            raise ImproperlyConfigured(f"{var} is {text!r}. Set it to {wanted}.") from None

    def address(self, var: str, *schemes: str) -> str:
        """The value is never repeated in an error, since it may hold a password."""
        address = self.str(var, "")
        if address and not address.startswith(tuple(f"{scheme}://" for scheme in schemes)):
            raise ImproperlyConfigured(f"{var} must start with {schemes[0]}://. Mend it, or leave it empty.")
        return address

    def time_zone(self, var: str) -> str:
        name = self.str(var, "UTC")
        try:
            return ZoneInfo(name).key
        except (KeyError, OSError, ValueError):
            raise ImproperlyConfigured(f"{var} is {name!r}. Set it to a time zone such as Europe/Oslo.") from None
