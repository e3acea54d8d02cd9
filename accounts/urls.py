from django.contrib.auth.views import LogoutView
from django.urls import path

from accounts import oidc, passwords, signing_in, tokens

app_name = "accounts"
urlpatterns = [
    path("sign-in/", signing_in.SignInView.as_view(), name="sign_in"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("oidc/", oidc.start, name="oidc"),
    path("oidc/callback/", oidc.callback, name="oidc_callback"),
    path("session/", signing_in.session, name="session"),
    path("resumed/", signing_in.resumed, name="resumed"),
    path("password/", passwords.ChangeView.as_view(), name="password"),
    path("tokens/", tokens.tokens, name="tokens"),
    path("forgotten/", passwords.ForgottenView.as_view(), name="forgotten"),
    path("reset/<uidb64>/<token>/", passwords.ResetView.as_view(), name="reset"),
]
