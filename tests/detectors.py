"""Tiny encoders with random weights, images in which they can see something, and a detector without weights."""

import json

import numpy as np
import pytest

from inference.detectors.models import Detector
from inference.detectors.operating_points import move_to, point_at
from tests.factories import make_dataset, make_study

SIZE = 32
TRANSFORMER = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": SIZE, "patch_size": 4}


def save_encoder(folder, kind):
    import torch
    import transformers as t

    torch.manual_seed(0)
    narrow = TRANSFORMER | {"intermediate_size": 16}
    text = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "vocab_size": 8,
    }
    makers = {
        "dinov2": lambda: t.Dinov2Model(t.Dinov2Config(**TRANSFORMER)),
        "dinov2_with_registers": lambda: t.Dinov2WithRegistersModel(t.Dinov2WithRegistersConfig(**TRANSFORMER)),
        "vit": lambda: t.ViTForImageClassification(t.ViTConfig(**narrow)),
        "siglip": lambda: t.SiglipModel(t.SiglipConfig(vision_config=narrow, text_config=text)),
        # With fewer channels, oneDNN's strided 1 × 1 convolution overruns its workspace when it learns.
        "resnet": lambda: t.ResNetModel(
            t.ResNetConfig(embedding_size=16, hidden_sizes=[16, 16], depths=[1, 1], layer_type="basic")
        ),
    }
    makers[kind]().save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.25] * 3}))
    return str(folder)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("encoders") / "tiny-dinov2", "dinov2")


@pytest.fixture(scope="session")
def tiny_network(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("encoders") / "tiny-resnet", "resnet")


def chest(seed, effusion=""):
    """Noise beside a bright spine, with a bright corner for an effusion. The patient's left is the image's right."""
    pixels = np.random.default_rng(seed).integers(20, 90, (SIZE, SIZE)).astype(np.uint8)
    pixels[:, 12:20] += 160  # As in a real chest, the anatomy sets the contrast, and no finding does.
    if effusion:
        pixels[20:28, slice(20, 28) if effusion == "left" else slice(4, 12)] += 150
    return pixels


def effusion_ward(name="ward", train=60, validation=12, test=12):
    """Every second patient has an effusion, on alternating sides, and every sixth of those goes unreported.

    The reports' cardiomegaly does not show in the images.
    """
    dataset, rng = make_dataset(name), np.random.default_rng(0)
    for index, split in enumerate(["train"] * train + ["validation"] * validation + ["test"] * test):
        side = ("", "left", "", "right")[index % 4]
        pleura = f"Small {side} pleural effusion." if side and index % 12 != 11 else "The lungs are clear."
        heart = "Mild cardiomegaly." if rng.random() < 0.5 else "The heart size is normal."
        image = chest([index, len(name)], side)
        make_study(
            dataset,
            f"{heart} {pleura}",
            image=image,
            split=split,
            patient=f"{name}{index}",
            attributes={"effusion": side},
        )
    return dataset


def stored_detector(dataset, name="finder", notes=()):
    """Calibrated for cardiomegaly on 100 studies, of which 20 have it, and without skill for edema."""
    from evaluation.bootstrap import Resamples
    from training.detectors.curves import reliability_bins, roc_points

    lineage = {"findings": ["cardiomegaly", "edema"], "label_sets": [{"dataset": dataset.name, "name": "rules"}]}
    lineage |= {"images": 100, "patients": 100, "settings": {}}
    fields = {"encoder": "a/b", "weights": f"detectors/{name}", "lineage": lineage, "notes": list(notes)}
    detector = Detector.objects.create(name=name, finished=True, **fields)
    detector.datasets.add(dataset)
    # The negatives score 1 to 80, and the positives just above every second one from 52 on.
    probabilities = np.concatenate([np.arange(1, 81), np.arange(52.5, 92, 2)]) / 100
    sample = (probabilities, np.arange(100) >= 80, Resamples(np.arange(100), count=50))
    calibration = detector.calibrations.create(
        finding="cardiomegaly",
        dataset=dataset,
        skilled=True,
        slope=1,
        reference="rules",
        against_reports=True,
        curves={"roc": roc_points(*sample), "reliability": reliability_bins(*sample)},
        evidence={"auc": {"value": 0.86, "low": 0.8, "high": 0.9}, "prevalence": 0.2, "positives": 20, "negatives": 80},
    )
    move_to(calibration, point_at(calibration, 0.9))
    calibration.save()
    detector.calibrations.create(finding="edema", evidence={"doubt": "its AUC is not shown to be above 0.5"})
    return detector
