import json
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from PIL import Image

from errors import UserError
from inference.detectors.encoders import GRID, Encoded, Trunk
from inference.detectors.framing import WHOLE, frame
from inference.detectors.heads import Heads
from inference.detectors.heat_maps import over_image, pack, peak, unpack
from inference.detectors.network import DetectorNetwork, Outline
from tests.detectors import chest, save_encoder


@pytest.mark.parametrize("kind", ["dinov2", "dinov2_with_registers", "vit", "siglip"])
def test_every_kind_of_encoder_keeps_rows_and_columns_at_any_size(kind, tmp_path):
    trunk, frames = Trunk(save_encoder(tmp_path, kind)), torch.zeros(2, 48, 48)
    assert trunk.read_from([]) == [1]
    frames[1, 4:8, 36:40] = 3

    plain, marked = trunk(frames)

    assert divmod(int((marked - plain).norm(dim=0).argmax()), 12) == (1, 9)


def test_other_models_and_missing_weights_are_refused(tmp_path):
    config = Path(save_encoder(tmp_path, "vit")) / "config.json"
    written = json.loads(config.read_text())
    for change, cause in (({"num_hidden_layers": 2}, "lacks the weights"), ({"model_type": "bert"}, "is a bert model")):
        config.write_text(json.dumps(written | change))
        with pytest.raises(UserError, match=cause):
            Trunk(str(tmp_path))


def test_padding_size_and_exposure_do_not_change_what_is_seen():
    plain = chest(0, "left").repeat(4, axis=0).repeat(4, axis=1)
    other = np.pad((plain // 2 + 60).repeat(2, axis=1), [(0, 128), (256, 0)])

    assert frame(other, 32).box == (0.5, 0, 1, 0.5)
    assert np.corrcoef(frame(other, 32).pixels.ravel(), frame(plain, 32).pixels.ravel())[0, 1] > 0.99
    assert frame(np.zeros((1, 1), np.uint8), 32).box == WHOLE


def test_heat_map_is_in_the_whole_images_coordinates():
    evidence = np.zeros((8, 8))
    evidence[6, 1] = 1

    heat = unpack(pack(over_image(evidence, (0.5, 0, 1, 0.5))))

    assert peak(heat) == pytest.approx((0.5 + 1.5 / 16, 6.5 / 16), abs=0.025)
    assert heat.max() == 1 and not heat[10:].any() and not heat[:, :10].any()


@pytest.mark.parametrize("part", ["heads", "network"])
def test_both_parts_point_to_the_same_place_though_a_backbone_sees_the_padding(part, tmp_path):
    Image.fromarray(np.pad(chest(0), [(0, 0), (32, 0)])).save(path := tmp_path / "padded.png")
    heads, seen = Heads(1, 1, 1).requires_grad_(False), torch.zeros(1, 1, GRID, GRID)
    heads.place[..., 6, 6], seen[..., 6, 4:6] = part == "heads", part == "network"
    backbone = Mock(encode=lambda _: Encoded(torch.zeros(1, GRID, GRID, 1), [WHOLE]))
    tuned = Mock(return_value=(torch.zeros(1, 1), seen), network=Mock(size=32))
    detector = DetectorNetwork(Outline("", None, [], 32, ["edema"], [[[], []]]), backbone, heads, tuned)

    (found,) = detector.detect([Mock(path=path)], [None])

    assert peak(unpack(found.heat_maps["edema"])) == pytest.approx((6.5 / 8, 6.5 / 8), abs=0.04)
