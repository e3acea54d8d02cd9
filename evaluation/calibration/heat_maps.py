"""Where a detector sees each finding, for the viewer."""

from evaluation.calibration.suggestions import as_percent
from inference.best_scores import BestScores
from inference.detectors.heat_maps import pack
from inference.detectors.stored import heat_map
from studies.findings import TARGET_FINDINGS
from studies.findings.store import site_vocabulary
from studies.images.panes import HeatMap
from studies.models import Study


def heat_maps_of(study: Study, best: BestScores) -> list[HeatMap]:
    """Of the frontal image: the findings above their operating points, likeliest first, then the other targets.

    Every map has a hottest spot, so its caption says whether there is anything to see.
    """
    vocabulary = site_vocabulary()
    detected = best.of([study.pk], detectors_only=True).get(study.pk, {})
    maps = []
    for finding, scored in sorted(detected.items(), key=lambda item: (not item[1].passes, -item[1].probability)):
        assert scored.score.detector
        if not (scored.passes or finding in TARGET_FINDINGS):
            continue
        if (heat := heat_map(scored.score.detector, study, finding)) is not None:
            verdict = "above" if scored.passes else "below"
            caption = f"{vocabulary.name(finding)} {as_percent(scored.probability)}, {verdict} its operating point"
            maps.append(HeatMap(f"{caption}\nHeat map by {scored.score.whose}", pack(heat)))
    return maps
