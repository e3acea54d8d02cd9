"""The page behind an invitation's link."""

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from accounts.models import User
from accounts.signing_in import sign_in
from annotation.campaigns.membership import accept
from annotation.campaigns.models import Invitation
from errors import UserError


class AccountForm(UserCreationForm):
    class Meta:
        model = User
        fields = ("username",)
        help_texts = {"username": ""}


@login_not_required
@sensitive_post_parameters()
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = Invitation.objects.valid().filter(token=token).select_related("campaign").first()
    if invitation is None:
        return render(request, "campaigns/join.html", status=404)
    posted = request.method == "POST"
    signed_in = request.user if isinstance(request.user, User) else None
    form = None if signed_in else AccountForm(request.POST if posted else None)
    user = signed_in or (form.save(commit=False) if form and form.is_valid() else None)
    if not (posted and user):
        context = {"campaign": invitation.campaign, "form": form}
        return render(request, "campaigns/join.html", context, status=422 if posted else 200)
    try:
        accept(invitation, user)
    except UserError:
        return render(request, "campaigns/join.html", status=404)
    if not signed_in:
        sign_in(request, user)
    return redirect("campaigns:home")
