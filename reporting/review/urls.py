from django.urls import path

from reporting.review import replies, views
from reporting.review.macros import macros

app_name = "review"
urlpatterns = [
    path("worklist/", views.worklist, name="worklist"),
    path("worklist/next/", views.next_review, name="next"),
    path("worklist/macros/", macros, name="macros"),
    path("reviews/<int:review_id>/leave/", replies.leave, name="leave"),
    path("reviews/<int:review_id>/images-seen/", views.images_seen, name="images_seen"),
    path("reviews/<int:review_id>/", views.review, name="review"),
    path("reviews/<int:review_id>/images/", views.images, name="images"),
    path("reviews/<int:review_id>/print/", views.printable, name="print"),
    path("reviews/<int:review_id>/take-over/", views.take_over, name="take_over"),
    path("reviews/<int:review_id>/save/", replies.save, name="save"),
    path("reviews/<int:review_id>/decide/", replies.decide_suggestion, name="decide"),
    path("reviews/<int:review_id>/sign/", replies.sign, name="sign"),
    path("reviews/<int:review_id>/reject/", replies.reject, name="reject"),
    path("reviews/<int:review_id>/addendum/", replies.add_addendum, name="addendum"),
]
