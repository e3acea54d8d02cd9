from fractions import Fraction

import numpy as np
import pytest
import torch
from django.core.management import CommandError
from transformers import BertConfig, BertModel

from errors import UserError
from studies.labelers.chexbert import Chexbert
from tests.factories import make_dataset, make_study

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "no", "effusion", "."]
CLASS_OF_HEAD = {0: 3, 1: 1, 7: 3, 9: 2, 12: 1, 13: 1}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A small BERT saved as the published checkpoint is, whose heads always give `CLASS_OF_HEAD`."""
    folder = tmp_path_factory.mktemp("chexbert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    bert = BertModel(BertConfig(vocab_size=len(VOCABULARY), initializer_range=0.5, **sizes)).eval()
    weights = {f"module.bert.{name}": tensor for name, tensor in bert.state_dict().items()}
    for head in range(14):
        classes = 2 if head == 13 else 4
        weights[f"module.linear_heads.{head}.weight"] = torch.zeros(classes, 16)
        weights[f"module.linear_heads.{head}.bias"] = torch.eye(classes)[CLASS_OF_HEAD.get(head, 0)]
    torch.save({"epoch": 1, "model_state_dict": weights}, folder / "chexbert.pth")
    bert.config.to_json_file(folder / "config.json")
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY))
    return folder / "chexbert.pth", bert


def test_heads_and_classes_are_read_in_the_published_order(published, command, settings, tmp_path):
    settings.CHEXBERT, settings.CACHE_FOLDER = str(published[0].parent), tmp_path
    study = make_study(make_dataset(), "No effusion.", image=False)
    command("label", "--dataset", "ward", "--labeler", "chexbert")
    row = study.labels.get()
    assert row.labels == {
        "enlarged_cardiomediastinum": "uncertain",
        "cardiomegaly": "present",
        "atelectasis": "uncertain",
        "pleural_effusion": "absent",
        "support_devices": "present",
        "no_finding": "present",
    }
    assert (row.label_set.labeler, len(row.label_set.labeler_version)) == ("chexbert", 8)
    assert len(row.label_set.findings) == 14


def test_it_leaves_another_language_unread(published):
    (found,) = Chexbert(published[0]).label(["Kein Pneumothorax."])
    assert found.unread and not found.labels


def test_batched_vectors_are_each_texts_own_cls_vector_over_512_tokens(published):
    checkpoint, bert = published
    texts = {"No\n effusion.": [2, 5, 6, 7, 3], "effusion " * 600: [2, *[6] * 510, 3], "": [2, 3]}
    with torch.no_grad():
        alone = [bert(torch.tensor([tokens])).last_hidden_state[0, 0].numpy() for tokens in texts.values()]
    np.testing.assert_allclose(Chexbert(checkpoint).vectors(list(texts) * 4), alone * 4, atol=1e-4)


@pytest.mark.parametrize("fault", ["holds an object", "lacks a head"])
def test_a_checkpoint_with_more_or_less_than_the_weights_is_refused(published, tmp_path, fault):
    saved = torch.load(published[0])
    if fault == "holds an object":
        saved["epoch"] = Fraction(1, 2)
    else:
        del saved["model_state_dict"]["module.linear_heads.13.bias"]
    torch.save(saved, tmp_path / "chexbert.pth")
    published[1].config.to_json_file(tmp_path / "config.json")
    with pytest.raises(UserError, match="is not CheXbert's checkpoint"):
        Chexbert(tmp_path / "chexbert.pth")


def test_a_missing_checkpoint_names_the_setting(command, settings, tmp_path):
    settings.CHEXBERT = str(tmp_path)
    make_study(make_dataset(), "No effusion.", image=False)
    with pytest.raises(CommandError, match="Set OVERREAD_CHEXBERT"):
        command("label", "--dataset", "ward", "--labeler", "chexbert")
