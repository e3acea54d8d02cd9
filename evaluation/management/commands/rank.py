from argparse import ArgumentParser
from typing import Any

from evaluation.rankings.leaderboard import Leaderboard
from evaluation.rankings.ranking import Ranking
from evaluation.rankings.wording import missing_note, ranking_basis, verdict
from evaluation.references.wording import caution_of
from evaluation.votes import Uncertain
from studies.models import Dataset, LabelSet
from usecases.commands import OverreadCommand, add_dataset_argument, text_table


class Command(OverreadCommand):
    help = "Ranks a dataset's models by ROC-AUC under each reference, and correlates the rankings."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_dataset_argument(parser)
        parser.add_argument(
            "--references", nargs="+", required=True, metavar="SET", help="the first is compared with each other"
        )
        parser.add_argument("--models", nargs="+", default=[], metavar="SET", help="by default all model label sets")
        parser.add_argument("--findings", nargs="+", default=[], metavar="FINDING")
        parser.add_argument("--uncertain", choices=["positive", "negative"], default="positive", help="(positive)")

    def run(self, **options: Any) -> Any:
        dataset = Dataset.objects.named(options["dataset"])
        references, models = (
            [LabelSet.objects.named(dataset, n) for n in options[key]] for key in ("references", "models")
        )
        uncertain = Uncertain(options["uncertain"])
        self.ranking = ranking = Ranking(references, models, uncertain=uncertain, findings=options["findings"])
        result = {
            finding: leaderboard.as_json() | self._counts(finding) | caution_of(references)
            for finding, leaderboard in ranking.by_finding.items()
        }
        return result | {"average": ranking.average.as_json() | {"findings": ranking.averaged_findings}}

    def describe(self, result: Any) -> str:
        ranking = self.ranking
        parts = [
            self._block(f"{finding}, {result[finding]['studies']:,} studies", leaderboard)
            for finding, leaderboard in ranking.by_finding.items()
        ]
        if len(ranking.averaged_findings) > 1:
            parts.append(self._block(f"average of {', '.join(ranking.averaged_findings)}", ranking.average))
        return "\n\n".join([*parts, f"{ranking_basis(ranking)} {missing_note(ranking)}".strip()])

    def _counts(self, finding: str) -> dict[str, Any]:
        disagreements = [
            {
                "positive_in": one.positive_in.name,
                "negative_in": one.negative_in.name,
                "positive": len(one.positive),
                "disputed": len(one.disputed),
            }
            for one in self.ranking.disagreements(finding)
        ]
        studies = int(self.ranking.compared(finding).sum())
        return {"studies": studies, "missing": self.ranking.missing(), "disagreements": disagreements}

    def _block(self, title: str, leaderboard: Leaderboard) -> str:
        references = list(leaderboard.aucs)
        rows = [
            (
                model,
                *(f"{leaderboard.rank(name, model) or '':>2} {leaderboard.auc(name, model)}" for name in references),
            )
            for model in leaderboard.order(references[0])
        ]
        correlations = [
            f"Against {one.reference}, {one.family} models: Spearman {one.spearman}, Kendall {one.kendall}"
            for one in leaderboard.comparisons
        ]
        return "\n".join([title, text_table(("ROC-AUC", *references), rows), verdict(leaderboard), *correlations])
