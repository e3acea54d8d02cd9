"""Fields and flags that every kind of campaign is set up with."""

from argparse import ArgumentParser

from django import forms
from django.db.models import Q

from accounts.models import User
from annotation.campaigns.membership import LARGEST_SEED, LONGEST_NAME, MOST_READERS_PER_CASE


def radiologists_field(label: str, help_text: str = "") -> forms.Field:
    radiologists = User.objects.filter(Q(is_radiologist=True) | Q(is_superuser=True), is_active=True)
    return forms.ModelMultipleChoiceField(
        radiologists.order_by("username"),
        label=label,
        help_text=help_text,
        required=False,
        to_field_name="username",
        widget=forms.CheckboxSelectMultiple,
    )


def adjudicators_field() -> forms.Field:
    return radiologists_field("Adjudicators", "They decide where readers disagree, and can be added later.")


class CampaignFields(forms.Form):
    name = forms.CharField(max_length=LONGEST_NAME, required=False, help_text="Left empty, it is numbered.")
    readers = radiologists_field("Readers", "Others can be added or invited by link afterwards.")
    readers_per_case = forms.IntegerField(
        min_value=1, max_value=MOST_READERS_PER_CASE, required=False, help_text="Left empty, everyone reads every case."
    )
    seed = forms.IntegerField(min_value=0, max_value=LARGEST_SEED, initial=0)
    instructions = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 3}), help_text="Shown beside every case."
    )


def add_campaign_arguments(parser: ArgumentParser, readers_per_case: int | None) -> None:
    parser.add_argument("--name", default="", help="by default it is numbered")
    parser.add_argument("--readers", nargs="+", default=[], metavar="USER", help="radiologists who have an account")
    parser.add_argument("--readers-per-case", type=int, default=readers_per_case, help="0 for every reader")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--instructions", default="", help="shown beside every case")
    parser.add_argument("--preview", action="store_true", help="describe the sample, and set nothing up")
