from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import User
from accounts.passwords import reset_link
from accounts.roles import Role
from accounts.users import save_user
from errors import UserError
from studies.access import datasets_for
from studies.grants import grant, revoke
from studies.models import Dataset
from usecases.commands import OverreadCommand

ROLE_FIELDS = {role.value: f"is_{role}" for role in Role} | {"administrator": "is_superuser"}


class Command(OverreadCommand):
    help = "Show, make or change an account: its roles, its datasets, and a link to set its password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the username")
        parser.add_argument("--new", action="store_true", help="make the account, and print its link")
        parser.add_argument("--roles", nargs="*", choices=ROLE_FIELDS, help="all that it is to have")
        parser.add_argument("--grant", nargs="+", default=[], metavar="DATASET")
        parser.add_argument("--revoke", nargs="+", default=[], metavar="DATASET")
        parser.add_argument("--reset-link", action="store_true", help="print a link that sets a new password")

    @transaction.atomic
    def run(self, **options: Any) -> dict[str, Any]:
        user = _new(options["name"]) if options["new"] else _known(options["name"])
        if options["roles"] is not None:
            for role, field in ROLE_FIELDS.items():
                setattr(user, field, role in options["roles"])
        save_user(user)
        for name in options["grant"]:
            grant(user, Dataset.objects.named(name))
        for name in options["revoke"]:
            revoke(user, Dataset.objects.named(name))
        return {
            "username": user.username,
            "roles": user.role_names,
            "datasets": [dataset.name for dataset in datasets_for(user)],
            "reset_link": reset_link(user) if options["new"] or options["reset_link"] else None,
        }

    def describe(self, result: Any) -> str:
        lines = [f"{name.capitalize()}: {', '.join(result[name]) or 'none'}" for name in ("roles", "datasets")]
        if result["reset_link"]:
            lines.append(f"To set the password, open this on Overread's site within a day: {result['reset_link']}")
        return "\n".join(lines)


def _new(name: str) -> User:
    user = User(username=name)
    try:
        user.full_clean(exclude=["password"])
    except ValidationError as error:
        raise UserError(f"Cannot make the account {name!r}. {error.messages[0]}") from error
    return user


def _known(name: str) -> User:
    if user := User.objects.filter(username=name).first():
        return user
    raise UserError(f"There is no user {name!r}. Make one with --new.")
