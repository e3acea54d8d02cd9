from django.urls import path

from studies.importing import views

app_name = "importing"
urlpatterns = [
    path("datasets/<int:dataset_id>/imports/", views.import_list, name="list"),
    path("datasets/<int:dataset_id>/conflicts/", views.settle_conflicts, name="settle"),
    path("imports/<int:import_id>/", views.import_page, name="import"),
    path("imports/<int:import_id>/skipped.csv", views.skipped_table, name="skipped"),
    path("imports/<int:import_id>/keys.csv", views.key_table, name="keys"),
    path("imports/<int:import_id>/decide/", views.decide, name="decide"),
    path("imports/<int:import_id>/held/<int:file_id>.png", views.held_image, name="held_image"),
]
