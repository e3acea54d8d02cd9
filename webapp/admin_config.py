from django.contrib.admin.apps import SimpleAdminConfig


class OverreadAdminConfig(SimpleAdminConfig):
    default_site = "webapp.admin_site.OverreadAdminSite"
