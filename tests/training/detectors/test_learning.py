import math
from contextlib import suppress

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from inference.detectors.committee import Committee
from inference.detectors.heads import FOLDS, soft_maximum
from inference.detectors.tuned import TunedNetwork, TunedParts
from storage.disk_cache import DiskCache
from training.detectors import tuning
from training.detectors.config import SMALL_NETWORK, DetectorConfig
from training.detectors.curves import qualifier_skill
from training.detectors.head_fitting import fit_heads, new_heads
from training.detectors.objective import OMITTED_IN_SILENCE, pu_loss
from training.detectors.targets import Said, Targets


def targets_of(stated):
    count = len(stated)
    said = np.where(stated, Said.STATED, Said.UNMENTIONED).astype(np.int8)[:, None]
    return Targets(said, np.full((count, 1, 2), -1), np.arange(count) % FOLDS, np.zeros(count, dtype=np.int64))


def test_a_plain_finding_that_goes_unmentioned_costs_little_and_pulls_no_further():
    logits = torch.tensor([0.0, 20, 20, 20], requires_grad=True)
    said = torch.tensor([Said.STATED, Said.UNMENTIONED, Said.DENIED, Said.NOT_ASKED])

    losses = pu_loss(logits, said)
    losses.sum().backward()

    assert losses[[0, 1, 3]].tolist() == pytest.approx([math.log(2), -math.log(OMITTED_IN_SILENCE), 0], abs=1e-5)
    assert losses[2] > losses[1] and logits.grad[1].abs() < 1e-6


def test_out_of_fold_scores_know_nothing_of_labels_that_the_other_folds_learned_by_heart():
    from sklearn.metrics import roc_auc_score

    torch.manual_seed(0)
    grids, stated = torch.randn(200, 8, 8, 32), np.random.default_rng(0).random(200) < 0.5
    heads, targets = new_heads(grids, 1), targets_of(stated)

    fit_heads(heads, heads.reduce(grids), targets, lambda *_: None)

    scores = heads(heads.reduce(grids)).scores[..., 0]
    own, other = (scores[np.arange(200), (targets.folds + shift) % FOLDS] for shift in (0, 1))
    assert abs(roc_auc_score(stated, own) - 0.5) < 0.12 and roc_auc_score(stated, other) > 0.9


@pytest.mark.parametrize("trunk", ["tiny_network", "tiny_encoder"])
def test_resumed_fine_tuning_equals_a_straight_one(request, trunk, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "SECONDS_BETWEEN_CHECKPOINTS", -1)
    frames, steps = torch.rand(40, 32, 32), []

    def tuned(key, killed_at=None):
        def progress(step, _):
            if step == killed_at:
                raise KeyboardInterrupt
            steps.append(step)

        network = TunedNetwork(request.getfixturevalue(trunk), 32, 1)
        checkpoint = tuning.Checkpoint(DiskCache(tmp_path, 2**30), key * 64)
        with suppress(KeyboardInterrupt):
            course = tuning.Course(targets_of(np.arange(40) % 2), [True], 4, 0, checkpoint, progress)
            tuning.fine_tune(network, frames.__getitem__, course)
        return network.eval()(frames)

    straight, halfway, resumed = tuned("a"), tuned("b", killed_at=2), tuned("b")

    assert steps == [0, 1, 2, 3] * 2 and torch.equal(straight, resumed) and not torch.equal(straight, halfway)


def test_always_naming_the_commonest_side_is_no_skill():
    stated, patients = np.array(["left"] * 36 + ["right"] * 14), np.arange(50)

    assert not qualifier_skill(np.full(50, "left"), stated, patients)["skilled"]
    assert qualifier_skill(stated, stated, patients)["skilled"]


def test_default_recipe_follows_the_data_and_the_hardware():
    recipe = DetectorConfig("an/encoder")

    assert recipe.network_for(240, on_gpu=False, encoder_is_backbone=False) is None
    assert recipe.network_for(3000, on_gpu=False, encoder_is_backbone=False)[0] == SMALL_NETWORK
    assert recipe.network_for(3000, on_gpu=True, encoder_is_backbone=False)[0] == "an/encoder"
    assert recipe.network_for(3000, on_gpu=True, encoder_is_backbone=True)[0] == SMALL_NETWORK
    assert recipe.steps_for(5000, on_gpu=False) < 2000 < recipe.steps_for(5000, on_gpu=True)


def test_a_member_learns_what_lies_in_two_neighbouring_cells_together(tmp_path):
    from sklearn.metrics import roc_auc_score

    torch.manual_seed(0)
    cells, stated = torch.zeros(200, 8, 8, 16), np.arange(200) % 2 == 1
    rows, columns = torch.randint(4, (200,)), torch.randint(8, (200,))
    cells[range(200), rows, columns, :8] = 3
    cells[range(200), rows + torch.where(torch.from_numpy(stated), 1, 4), columns, 8:] = 3
    checkpoint = tuning.Checkpoint(DiskCache(tmp_path, 2**30), "a" * 64)

    member = tuning.new_member(
        cells[:150], tuning.Course(targets_of(stated[:150]), [True], 30, 0, checkpoint, lambda *_: None)
    )

    assert roc_auc_score(stated[150:], soft_maximum(member(cells[150:])).detach()) > 0.95


def test_tuned_parts_score_a_mirror_image_alike_and_come_back_as_they_were_saved(tiny_network, tmp_path):
    torch.manual_seed(0)
    parts = TunedParts(Committee(4, 2), TunedNetwork(tiny_network, 32, 2)).requires_grad_(False)
    parts.blend.normal_()
    of_heads, cells, frames = torch.randn(3, 2), torch.randn(3, 8, 8, 4), torch.rand(3, 32, 32)
    scores, evidence = parts(of_heads, cells, frames)

    parts.save(tmp_path)

    mirrored = TunedParts.load(tmp_path, 32, 4, 2)(of_heads, cells.flip(2), frames.flip(2))
    torch.testing.assert_close(mirrored, (scores, evidence.flip(-1)))
    assert not torch.allclose(evidence, evidence.flip(-1))
    save_file({"blend": parts.blend}, tmp_path / "head.safetensors")
    with pytest.raises(ValueError, match="other weights"):
        TunedParts.load(tmp_path, 32, 4, 2)
