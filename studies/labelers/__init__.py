"""Labelers read a report's text. Each is loaded only when it is asked for."""

from errors import UserError
from studies.findings import Vocabulary
from studies.labelers.interface import Labeler

LABELERS = ("rules", "chexbert", "llm")


def check_labeler(name: str) -> None:
    """Refuses, without loading it, a labeler that is unknown or has no endpoint."""
    if name not in LABELERS:
        raise UserError(f"There is no labeler {name!r}. Choose from {', '.join(LABELERS)}.")
    if name == "llm":
        from studies.llm_endpoint import require_llm

        require_llm()


def labeler_named(name: str, vocabulary: Vocabulary | None = None) -> Labeler:
    """By default it reads the site's vocabulary."""
    from studies.findings.store import site_vocabulary

    check_labeler(name)
    vocabulary = vocabulary or site_vocabulary()
    if name == "rules":
        from studies.labelers.rules import RuleLabeler

        return RuleLabeler(vocabulary)

    from django.conf import settings

    from storage.shared_cache import shared_cache
    from studies.labelers.caching import CachingLabeler

    if name == "llm":
        from studies.labelers.llm import LlmLabeler
        from studies.llm_endpoint import configured_llm

        return CachingLabeler(LlmLabeler(configured_llm(), vocabulary), shared_cache())

    from studies.labelers.chexbert import Chexbert, find_checkpoint

    return CachingLabeler(Chexbert(find_checkpoint(settings.CHEXBERT)), shared_cache())
