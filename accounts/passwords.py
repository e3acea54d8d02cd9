"""A forgotten password is replaced through a link: by mail where there is a server, else from an administrator."""

from collections.abc import Iterator
from typing import Any

from axes.utils import reset as lift_lockout
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import forms, views
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.messages.views import SuccessMessageMixin
from django.db.models import F
from django.http import HttpResponse
from django.urls import reverse, reverse_lazy
from django.utils.http import urlsafe_base64_encode

from accounts.log import Action, record, was_recorded_lately
from accounts.models import User

ASKED = "Asked for a link to reset their password"


class LatestLink(PasswordResetTokenGenerator):
    def make_token(self, user: Any) -> str:
        User.objects.filter(pk=user.pk).update(reset_links=F("reset_links") + 1)
        user.refresh_from_db(fields=["reset_links"])
        return super().make_token(user)

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{super()._make_hash_value(user, timestamp)} {user.reset_links}"


def reset_link(user: User, *, by: User | None = None) -> str:
    """Its path. It works once, and neither after a newer one nor after the user has signed in."""
    record(by, Action.CHANGED, f"Made a link to reset the password of {user}")
    parts = [urlsafe_base64_encode(str(user.pk).encode()), LatestLink().make_token(user)]
    return reverse("accounts:reset", args=parts)


class ForgottenForm(forms.PasswordResetForm):
    def get_users(self, email: str) -> Iterator[Any]:
        """Nobody's mailbox can be flooded from here."""
        for user in super().get_users(email):
            if settings.SENDS_MAIL and isinstance(user, User) and not was_recorded_lately(user, Action.CHANGED, ASKED):
                record(user, Action.CHANGED, ASKED)
                yield user


class ForgottenView(views.PasswordResetView):
    form_class, token_generator = ForgottenForm, LatestLink()
    template_name = "accounts/forgotten.html"
    subject_template_name = "accounts/reset_subject.txt"
    email_template_name = "accounts/reset_mail.txt"
    success_url = reverse_lazy("accounts:sign_in")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"sends_mail": settings.SENDS_MAIL}

    def form_valid(self, form: Any) -> HttpResponse:
        messages.success(self.request, "If an account has that address, a link is on its way. It works for a day.")
        return super().form_valid(form)


class ResetView(views.PasswordResetConfirmView):
    token_generator = LatestLink()
    template_name = "accounts/reset.html"
    success_url = reverse_lazy("accounts:sign_in")

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        lift_lockout(username=form.user.username)
        record(form.user, Action.CHANGED, "Reset their password", request=self.request)
        messages.success(self.request, f"The password of {form.user} is set. Sign in with it.")
        return response


class ChangeView(SuccessMessageMixin, views.PasswordChangeView):
    success_message = "Your password is changed."
    template_name = "accounts/password.html"
    success_url = reverse_lazy("home")
