from functools import cache
from importlib import import_module

import pytest

from inference.registry import bare_model


@pytest.fixture(scope="session")
def tiny_backbone_of(tmp_path_factory):
    """The folder of the tiny backbone that the module of this name saves."""

    @cache
    def folder_of(architecture):
        folder = tmp_path_factory.mktemp("backbones") / f"tiny-{architecture}"
        import_module(f"tests.tiny_backbones.{architecture}").save(folder)
        return folder

    return folder_of


@pytest.fixture(scope="session")
def tiny_backbone(tiny_backbone_of):
    return tiny_backbone_of("smolvlm")


@pytest.fixture
def tiny_model(db, tiny_backbone, settings):
    """A bare model with random weights, which is also the default backbone."""
    settings.BACKBONE = str(tiny_backbone)
    (model := bare_model()).save()
    return model
