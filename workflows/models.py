from workflows.experiment.models import Experiment

__all__ = ["Experiment"]
