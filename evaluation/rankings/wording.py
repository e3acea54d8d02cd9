"""What a ranking says and rests on, in the same words on a page and on a terminal."""

from evaluation.rankings.leaderboard import Leaderboard
from evaluation.rankings.ranking import Ranking
from evaluation.references.wording import described


def verdict(leaderboard: Leaderboard) -> str:
    if not leaderboard.is_ranked:
        return f"The ranking is undefined: {next(filter(None, leaderboard.gaps.values()), 'one model only')}."
    best = {reference: _listed(leaderboard.best(reference)) for reference in leaderboard.aucs}
    if len(set(best.values())) == 1:
        return f"Best under every reference: {next(iter(best.values()))}."
    return " ".join(f"Best under {reference}: {models}." for reference, models in best.items())


def _listed(models: list[str]) -> str:
    return ", ".join(models) + (" (tied)" if len(models) > 1 else "")


def ranking_basis(ranking: Ranking) -> str:
    return (
        f"References: {', '.join(map(described, ranking.references))}, with {ranking.uncertain.phrase} and unmentioned "
        "as absent. 95% intervals come from resampling patients."
    )


def missing_note(ranking: Ranking) -> str:
    parts = [f"{count:,} from {name}" for name, count in ranking.missing().items()]
    return f"Studies missing from one side are left out: {', '.join(parts)}." if parts else ""
