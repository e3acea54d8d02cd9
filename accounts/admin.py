from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group

from accounts.models import User

ROLES = ("is_radiologist", "is_researcher", "is_clinician", "is_superuser")

admin.site.unregister(Group)


@admin.register(User)
class RolesAdmin(UserAdmin):
    list_display = ("username", "first_name", "last_name", *ROLES, "is_active")
    list_filter = (*ROLES, "is_active")
    filter_horizontal = ()
    fieldsets = (
        (None, {"fields": ("username", "password", "first_name", "last_name", "email", "is_active")}),
        ("Roles", {"fields": (*ROLES, "has_every_dataset")}),
    )
    add_fieldsets = ((None, {"fields": ("username", "password1", "password2")}), ("Roles", {"fields": ROLES}))
