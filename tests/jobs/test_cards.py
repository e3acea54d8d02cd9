import pytest

from errors import UserError
from jobs import cards


def test_cards_that_torch_cannot_use_stop_the_work_and_name_the_driver(monkeypatch):
    monkeypatch.setattr(cards, "_ask_the_driver", lambda field: {"driver_version": ["550.54"]}[field])
    monkeypatch.setattr(cards, "local_gpus", lambda: ["GPU-a"])
    monkeypatch.setattr("torch.version.cuda", "13.0")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(UserError, match=r"needs the NVIDIA driver 580, and this is 550\.54"):
        cards.model_device()


def test_a_card_is_one_whether_it_is_named_by_number_or_by_uuid(monkeypatch, tmp_path):
    monkeypatch.setattr(cards, "_ask_the_driver", lambda field: ["GPU-a", "GPU-b"])
    with cards.Leases(tmp_path, ["1"]) as one, cards.Leases(tmp_path, ["GPU-a", "GPU-b"]) as other:
        assert one.take(1) == ["1"]
        assert other.take(2) == []
        assert other.to_share() == other.take(1) == ["GPU-a"]
