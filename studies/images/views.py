from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_safe

from accounts.models import User
from accounts.roles import Role, UserRequest, role_required
from studies.access import viewable_studies
from studies.images.decoding import decode
from studies.images.responses import pixels_response, thumbnail_response
from studies.models import Image


@require_safe
@role_required(*Role)
def pixels(request: UserRequest, image_id: int) -> HttpResponse:
    image = _image_or_404(request.user, image_id)
    return pixels_response(image.digest, lambda: decode(image.path))


@require_safe
@role_required(*Role)
def thumbnail(request: UserRequest, image_id: int) -> HttpResponse:
    image = _image_or_404(request.user, image_id)
    return thumbnail_response(image.digest, lambda: decode(image.path))


def _image_or_404(user: User, image_id: int) -> Image:
    image = get_object_or_404(Image, pk=image_id)
    get_object_or_404(viewable_studies(user), pk=image.study_id)
    return image


app_name = "images"
urlpatterns = [
    path("images/<int:image_id>/pixels/", pixels, name="pixels"),
    path("images/<int:image_id>/thumbnail/", thumbnail, name="thumbnail"),
]
