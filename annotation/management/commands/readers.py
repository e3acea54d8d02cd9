from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from annotation.campaigns import membership
from annotation.campaigns.models import Campaign
from annotation.campaigns.progress import progress_of
from errors import UserError
from usecases.commands import OverreadCommand, text_table

MOST_INVITATIONS = 100


class Command(OverreadCommand):
    help = "Shows the progress of a reader study, an adjudication, an audit or a rating, after any changes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="of a reader study, an audit or a rating, or NAME/adjudication")
        parser.add_argument("--add", nargs="+", default=[], metavar="USER", help="make these radiologists readers")
        parser.add_argument("--invite", type=int, default=0, metavar="N", help="make N links, each for one person")
        parser.add_argument("--lock", nargs="+", default=[], metavar="USER", help="lock their answers for good")
        parser.add_argument("--close", action="store_true", help="end it for good, which lifts all blinding")

    @transaction.atomic
    def run(self, **options: Any) -> dict[str, Any]:
        campaign = Campaign.objects.named(options["name"])
        if not 0 <= options["invite"] <= MOST_INVITATIONS:
            raise UserError(f"--invite takes a number up to {MOST_INVITATIONS}.")
        if options["add"]:
            membership.add_readers(campaign, membership.users_named(options["add"]))
        for _ in range(options["invite"]):
            membership.invite(campaign)
        for username in options["lock"]:
            if (reader := campaign.readers.filter(user__username=username).first()) is None:
                raise UserError(f"{username!r} is no reader of {campaign}. Leave out --lock to see who is.")
            membership.lock_answers(reader)
        if options["close"]:
            membership.close(campaign)
        return {
            "closed": bool(campaign.closed),
            "readers": [
                {
                    "reader": one.reader.user.username,
                    "submitted": one.submitted,
                    "assigned": one.assigned,
                    "median_seconds": None if one.median_seconds is None else round(one.median_seconds, 1),
                    "locked": bool(one.reader.locked),
                }
                for one in progress_of(campaign)
            ],
            "invitations": [invitation.get_absolute_url() for invitation in campaign.invitations.valid()],
        }

    def describe(self, result: Any) -> str:
        rows = [["-" if value is None else value for value in reader.values()] for reader in result["readers"]]
        table = text_table(list(result["readers"][0]), rows) if rows else "No readers yet: use --add or --invite."
        links = [f"Invitation, after the site's address: {link}" for link in result["invitations"]]
        return "\n".join([table, *links, *["It is closed."] * result["closed"]])
