import numpy as np
from scipy.stats import rankdata

from evaluation.charts import COLOURS, Chart, drawing
from evaluation.rankings.leaderboard import Leaderboard

GREY, INK = "#9aa4b1", "#3c4654"
LONGEST_NAME = 30


def slope_chart(leaderboard: Leaderboard, title: str) -> Chart:
    """Each model's place under each reference, joined by a line. Each reference's winner has its colour."""
    references, models = list(leaderboard.aucs), leaderboard.models
    last = len(references) - 1
    colour_of = {
        model: COLOURS[index % len(COLOURS)]
        for index in reversed(range(len(references)))
        for model in leaderboard.best(references[index])
    }
    aucs = np.array([leaderboard.aucs[name][0] for name in references])
    # Tied models meet at the middle of the places that they share.
    places = rankdata(-aucs, axis=1) - 1
    description = f"{title}: the order of the models by ROC-AUC under each reference"
    with drawing(description, 4.7 + 1.5 * last, 0.5 + 0.25 * len(models)) as (chart, axes):
        for model, line in zip(models, places.T, strict=True):
            wins = model in colour_of
            colour = colour_of.get(model, GREY)
            axes.plot(line, "o-", color=colour, linewidth=2.4 if wins else 1.1, zorder=2 + wins, clip_on=False)
        for end in (0, last):
            for place, model in enumerate(leaderboard.order(references[end])):
                auc = f"{aucs[end, models.index(model)]:.3f}"
                colour = colour_of.get(model, GREY)
                axes.plot([end, end], [place, places[end, models.index(model)]], color=colour, clip_on=False)
                axes.annotate(
                    f"{auc}  {_short(model)}" if end else f"{_short(model)}  {auc}",
                    (end, place),
                    (8 if end else -8, 0),
                    textcoords="offset points",
                    ha="left" if end else "right",
                    va="center",
                    fontsize="small",
                    fontweight="bold" if model in colour_of else "normal",
                    color=colour_of.get(model, INK),
                )
        axes.set_xticks(range(len(references)), map(_short, references), fontweight="bold")
        axes.set(xlim=(0, last), ylim=(len(models) - 0.5, -0.5), yticks=[], frame_on=False)
        axes.tick_params(bottom=False, labelbottom=False, labeltop=True)
    return chart


def _short(name: str) -> str:
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half + 2]}…{name[3 - half :]}"
