import math
from collections import Counter

import pytest
import torch

from errors import UserError
from inference.decoding import DecodeState
from inference.generation import choose, decode, generate
from inference.generator import openings
from inference.local_generator import LocalGenerator
from inference.openings import OpeningTree
from inference.sampling import GREEDY, Sampling
from inference.scoring import ScoringInput, log_probabilities
from storage.disk_cache import DiskCache
from tests.tiny_backbones.chat import encoded


def shares(probabilities, sampling, uniforms=2000):
    """How often each token is chosen over evenly spaced uniforms."""
    logits = torch.tensor(probabilities).log().expand(uniforms, -1)
    chosen = Counter(choose(logits, sampling, [(index + 0.5) / uniforms for index in range(uniforms)]))
    return [chosen[token] / uniforms for token in range(len(probabilities))]


def test_the_nucleus_is_the_fewest_tokens_that_reach_top_p():
    expected = [0, 0.5 / 0.95, 0.15 / 0.95, 0.3 / 0.95]
    assert shares([0.05, 0.5, 0.15, 0.3], Sampling(temperature=1, top_p=0.9)) == pytest.approx(expected, abs=1e-3)


def test_half_the_temperature_squares_the_odds():
    assert shares([0.25, 0.75], Sampling(temperature=0.5)) == pytest.approx([0.1, 0.9], abs=1e-3)


def test_a_nucleus_of_hundreds_of_tokens_is_not_cut_short():
    expected = [1 / 500] * 500 + [0] * 100
    assert shares([1 / 600] * 600, Sampling(temperature=1, top_p=0.8325)) == pytest.approx(expected, abs=1e-4)


def test_the_extreme_uniforms_stay_in_the_nucleus():
    logits = torch.tensor([0.01, 0.6, 0.39]).log().expand(2, -1)
    assert choose(logits, Sampling(temperature=1, top_p=0.9), [0, math.nextafter(1, 0)]) == [1, 2]


def test_tied_tokens_are_chosen_alike_whatever_else_is_in_the_batch():
    torch.manual_seed(0)
    peaked, flat = (4 * torch.randn(50, 2000)).round(), torch.zeros(1, 2000)
    sampling, uniforms = Sampling(temperature=0.7, top_p=0.95), torch.rand(50).tolist()
    assert choose(torch.cat([peaked, flat]), sampling, [*uniforms, 0.5])[:-1] == choose(peaked, sampling, uniforms)


def test_samples_follow_the_seed_and_not_the_batch(backbone, images, monkeypatch):
    monkeypatch.setattr(type(backbone), "max_response_tokens", 12)
    features, sampling = [encoded(backbone, image) for image in images], Sampling(2, 0.7, 0.95, seed=1)
    together = generate(backbone, features, sampling, "abc")
    apart = [
        row for grid, seed in zip(features, "abc", strict=True) for row in generate(backbone, [grid], sampling, seed)
    ]
    assert together == apart
    assert len(set(map(tuple, together))) == 6
    assert generate(backbone, features[:1], Sampling(2, 0.7, 0.95, seed=2), "a") != together[:2]


def test_a_row_that_ends_early_leaves_the_others_as_they_were(backbone, images, monkeypatch):
    monkeypatch.setattr(type(backbone), "max_response_tokens", 12)
    features = [encoded(backbone, image) for image in images]
    backbone.stop_ids = frozenset()
    first, *others = generate(backbone, features, Sampling(temperature=1), "abc")
    stop = next(token for token in first if not any(token in other for other in others))
    backbone.stop_ids = frozenset([stop])
    ended = [*first[: first.index(stop)], backbone.end_id]
    assert generate(backbone, features, Sampling(temperature=1), "abc") == [ended, *others]


@pytest.mark.parametrize("architecture", ["smolvlm"])
def test_out_of_memory_writes_the_same_texts_in_smaller_batches(backbone, generator, files, monkeypatch):
    monkeypatch.setattr(type(backbone), "max_response_tokens", 6)
    expected = generator.write(files, Sampling(2, temperature=1))

    def with_room_for_two_rows(module, arguments, options):
        if len(options["inputs_embeds"]) > 2:
            raise torch.OutOfMemoryError

    backbone.language_model.register_forward_pre_hook(with_room_for_two_rows, with_kwargs=True)
    assert generator.write(files, Sampling(2, temperature=1)) == expected
    with pytest.raises(UserError, match="Out of memory"):
        generator.write(files, Sampling(3, temperature=1))


@pytest.fixture
def generator(backbone, tmp_path):
    return LocalGenerator(backbone, DiskCache(tmp_path / "cache", 2**30))


def test_preferences_are_those_of_the_scores_that_training_uses(generator, files):
    stating, denying = openings("pleural_effusion")
    replies = [generator.backbone.reply(text, finished=False) for text in (*stating, denying)]
    for file, found in zip(files, generator.preferences(files, ["cardiomegaly", "pleural_effusion"]), strict=True):
        (scores,) = log_probabilities(generator.backbone, [ScoringInput(generator.features.encoded(file), replies)])
        totals = torch.stack([tokens.sum() for tokens in scores])
        assert found["pleural_effusion"] == pytest.approx(float(totals[:-1].logsumexp(0) - totals[-1]), abs=1e-3)


@torch.inference_mode()
def test_a_draft_that_starts_along_an_opening_goes_on_as_it_would_have(backbone, images, monkeypatch):
    monkeypatch.setattr(type(backbone), "max_response_tokens", 10)
    monkeypatch.setattr("inference.decoding.SPARE_TOKENS", 2)
    features = [encoded(backbone, image) for image in images]
    plain = generate(backbone, features, GREEDY, "abc")
    context = DecodeState(backbone, features)
    _, begun = OpeningTree([[9, 9, 9], plain[1][:3], plain[0][:5]]).score(context, follow=True)
    assert begun[0] == plain[0][:4]
    assert decode(context, GREEDY, "abc", begun) == plain


@pytest.mark.parametrize("architecture", ["smolvlm"])
def test_asking_for_preferences_too_changes_no_sample(generator, files, monkeypatch):
    monkeypatch.setattr(type(generator.backbone), "max_response_tokens", 6)
    sampling = Sampling(2, temperature=1)
    answers = generator.answer_in_order(files, sampling, ["edema"])
    assert [answer.texts for answer in answers] == generator.write(files, sampling)
    assert [answer.preferences for answer in answers] == generator.preferences(files, ["edema"])
