"""Gradients of one batch, in this process or, run as a module under torchrun, in several."""

import sys
from pathlib import Path

import torch

from tests.training.trainer.folders import trainer_for
from training.trainer.folder import RunFolder


def moved_from_the_reference(folder):
    """A trainer whose model has learned to tell the images apart, so that the losses' couplings matter."""
    trainer = trainer_for(folder)
    trainer.prepare()
    learned = torch.load(folder.path.parent / "learned.pt")
    for weights, values in zip(trainer.stepper.parameters, learned, strict=True):
        weights.data.copy_(values)
    return trainer


def first_batch(trainer):
    return next(iter(trainer.schedule))


def gradient(trainer):
    trainer.backbone.language_model.train()
    terms = trainer.stepper.backward(first_batch(trainer), step=1)
    return terms, torch.cat([weights.grad.flatten() for weights in trainer.stepper.parameters])


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        trainer = moved_from_the_reference(RunFolder(path))
        assert trainer.processes.num_processes == 2
        torch.save(gradient(trainer), path / f"gradient-{trainer.processes.process_index}.pt")
