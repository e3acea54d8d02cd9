"""The site's vocabulary."""

from studies.findings import BUILT_IN, Vocabulary


def site_vocabulary() -> Vocabulary:
    return BUILT_IN
