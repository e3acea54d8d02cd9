from argparse import ArgumentParser
from typing import Any

from accounts.models import User
from accounts.tokens import USUAL_DAYS, issue_token, revoke_tokens
from errors import UserError
from usecases.commands import OverreadCommand


class Command(OverreadCommand):
    help = "Make a personal token for the API, which is shown only now. Or revoke all of somebody's."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user")
        parser.add_argument("--name", default="From a command", help="what it is for")
        parser.add_argument("--days", type=int, default=USUAL_DAYS, help=f"until it ends (default: {USUAL_DAYS})")
        parser.add_argument("--revoke", action="store_true")

    def run(self, **options: Any) -> Any:
        if not (user := User.objects.filter(username=options["user"]).first()):
            raise UserError(f"There is no account {options['user']!r}. Make one with `user --new`.")
        if options["revoke"]:
            return {"revoked": revoke_tokens(user.tokens.all())}
        return {"token": issue_token(user, options["name"], options["days"])}

    def describe(self, result: Any) -> str:
        return str(result.get("token") or f"Tokens revoked: {result['revoked']}.")
