from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate


class StudiesConfig(AppConfig):
    name = "studies"

    def ready(self) -> None:
        from studies import versions
        from studies.derived import sources_changed
        from studies.findings.store import store_built_in
        from studies.labels.outdating import follow_changes
        from studies.patients.blinding import blind_to_arrivals
        from studies.patients.reserving import reserve_arrivals

        pre_migrate.connect(versions.before_migrating, sender=self)
        post_migrate.connect(versions.after_migrating, sender=self)
        post_migrate.connect(store_built_in, sender=self)
        sources_changed.connect(follow_changes)
        sources_changed.connect(blind_to_arrivals)
        sources_changed.connect(reserve_arrivals)
