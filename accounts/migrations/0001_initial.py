import django.contrib.auth.models
import django.contrib.auth.validators
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "username",
                    models.TextField(blank=True, help_text="Empty for a command, the scheduler or a stranger."),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("viewed", "Viewed"),
                            ("changed", "Changed"),
                            ("signed", "Signed"),
                            ("exported", "Exported"),
                            ("refused", "Refused"),
                            ("entered", "Signed in"),
                            ("left", "Signed out"),
                        ],
                        max_length=10,
                    ),
                ),
                ("what", models.TextField()),
                ("dataset", models.TextField(blank=True)),
                ("study", models.TextField(blank=True, db_index=True)),
                ("address", models.TextField(blank=True, help_text="Of the computer that asked.")),
            ],
            options={
                "indexes": [models.Index(fields=["username", "time"], name="accounts_en_usernam_fc5e61_idx")],
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                ("first_name", models.CharField(blank=True, max_length=150, verbose_name="first name")),
                ("last_name", models.CharField(blank=True, max_length=150, verbose_name="last name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                ("date_joined", models.DateTimeField(default=django.utils.timezone.now, verbose_name="date joined")),
                (
                    "is_radiologist",
                    models.BooleanField(
                        default=False, help_text="Reads cases and audits pairs.", verbose_name="radiologist"
                    ),
                ),
                (
                    "is_researcher",
                    models.BooleanField(
                        default=False, help_text="Imports, trains and evaluates.", verbose_name="researcher"
                    ),
                ),
                (
                    "is_clinician",
                    models.BooleanField(
                        default=False, help_text="Reviews drafts beside the image.", verbose_name="clinician"
                    ),
                ),
                (
                    "has_every_dataset",
                    models.BooleanField(
                        default=False,
                        help_text="Those made later too. An administrator has them all anyway.",
                        verbose_name="every dataset",
                    ),
                ),
                (
                    "oidc_identity",
                    models.TextField(
                        blank=True,
                        help_text="The provider's issuer, a space, and its subject. It is filled in at a first sign-in there.",
                        verbose_name="OpenID Connect identity",
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("oidc_identity", ""), _negated=True),
                        fields=("oidc_identity",),
                        name="one_user_per_identity",
                        violation_error_message="Another account has this OpenID Connect identity. Clear it there first.",
                    )
                ],
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
    ]
