import gzip
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image as Pillow

from studies.images.radiograph import from_numbers
from studies.images.responses import pixels_response, thumbnail_response
from studies.models import Blinding
from tests.factories import make_dataset, make_study, make_user
from tests.studies.images.dicom_factory import dicom, make_dicom_image

NOISE = np.random.default_rng(0).integers(0, 2**16, (300, 400), dtype=np.uint16)


@pytest.fixture
def image(db):
    return make_dicom_image(make_study(make_dataset(), image=False), dicom(NOISE, PatientName="Private^Person"))


def received(response):
    """The header and values in an answer for the viewer."""
    header, _, planes = gzip.decompress(response.content).partition(b"\n")
    low, high = np.frombuffer(planes, np.uint8).astype(int).reshape(2, -1)
    zigzag = low + 256 * high
    values = np.cumsum(np.where(zigzag % 2, -(zigzag + 1) // 2, zigzag // 2)) % 2**16
    return json.loads(header), values.reshape(json.loads(header)["rows"], -1)


def test_the_browser_gets_every_bit_of_the_pixels_and_nothing_of_the_header(researcher_client, image):
    response = researcher_client.get(f"/images/{image.pk}/pixels/")
    header, values = received(response)
    assert np.array_equal(values + header["intercept"], NOISE)
    assert b"Private" not in gzip.decompress(response.content)
    assert "private" in response["Cache-Control"] and "Cookie" in response["Vary"]


def test_an_image_is_decoded_once(researcher_client, image):
    assert researcher_client.get(f"/images/{image.pk}/thumbnail/").status_code == 200
    image.path.unlink()
    header, values = received(researcher_client.get(f"/images/{image.pk}/pixels/"))
    assert np.array_equal(values + header["intercept"], NOISE)


def test_requests_that_arrive_together_share_one_decoding():
    together, decodings = threading.Barrier(4), []

    def load():
        decodings.append(None)
        return from_numbers(NOISE)

    def ask(respond):
        together.wait()
        return respond("asked for at once", load).status_code

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(ask, [pixels_response, thumbnail_response] * 2)) == [200] * 4
    assert len(decodings) == 1


def test_a_file_that_has_gone_is_reported_without_its_path(researcher_client, image):
    image.path.unlink()
    response = researcher_client.get(f"/images/{image.pk}/pixels/")
    assert response.status_code == 422
    assert "cannot be read" in response.text and image.location not in response.text


def test_a_thumbnail_keeps_the_shape(researcher_client, image):
    assert Pillow.open(io.BytesIO(researcher_client.get(f"/images/{image.pk}/thumbnail/").content)).size == (192, 144)


@pytest.mark.parametrize("form", ["pixels", "thumbnail"])
def test_a_blinded_reader_sees_images_but_strangers_and_users_without_a_role_do_not(client, image, form):
    address = f"/images/{image.pk}/{form}/"
    assert client.get(address).status_code == 302
    client.force_login(make_user("nobody"))
    assert client.get(address).status_code == 403
    reader = make_user("reader", is_radiologist=True)
    Blinding.objects.create(user=reader, study=image.study, reason="reader_study:1")
    client.force_login(reader)
    assert client.get(address).status_code == 200
