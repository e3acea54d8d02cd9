import secrets

from django.db import transaction

from accounts.log import Action, record
from accounts.models import User

LOGGED_FIELDS = (
    "is_active", "is_superuser", "is_radiologist", "is_researcher", "is_clinician", "has_every_dataset",
    "email", "first_name", "last_name", "oidc_identity",
)  # fmt: skip


@transaction.atomic
def save_user(user: User, *, by: User | None = None) -> User:
    """Logs what changed. A new user has no password until they follow a reset link."""
    before = User.objects.filter(pk=user.pk).first()
    if before is None:
        user.set_unusable_password()
    user.save()
    changed = [name for name in LOGGED_FIELDS if getattr(user, name) != getattr(before or User(), name)]
    if changed or before is None:
        details = "".join(f", {name}={getattr(user, name)}" for name in changed)
        record(by, Action.CHANGED, f"{'Changed' if before else 'Made'} the account {user}{details}")
    return user


def generate_password() -> str:
    return secrets.token_urlsafe(12)


def create_first_administrator() -> tuple[User, str] | None:
    """The administrator and their generated password, or None where there already is one."""
    if User.objects.filter(is_superuser=True).exists():
        return None
    password = generate_password()
    name = f"admin-{secrets.token_hex(2)}" if User.objects.filter(username="admin").exists() else "admin"
    return User.objects.create_superuser(name, password=password), password
