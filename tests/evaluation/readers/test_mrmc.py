import numpy as np
import pytest
from django.core.management import CommandError

from evaluation.readers.mrmc import analyse, power
from evaluation.readers.table import CrossedTable, read_crossed


def test_van_dykes_study_gives_the_known_values(command, shared_data):
    result = command("mrmc", shared_data / "mrmc" / "van_dyke.csv")

    assert result["auc"] == pytest.approx({"1": 0.8970, "2": 0.9408}, abs=5e-5)
    assert result["difference"] == pytest.approx({"value": -0.0438, "low": -0.0880, "high": 0.0004}, abs=5e-5)
    assert [result[key] for key in ("f", "degrees_of_freedom", "p")] == pytest.approx([4.456, 15.26, 0.0517], rel=1e-3)


def simulated(rng, gain=0.0, readers=5, each=50):
    """Roe and Metz's model: effects of readers, cases and conditions, and their interactions."""
    truth = np.repeat([True, False], each)

    def effect(variance, *shape):
        return rng.normal(0, variance**0.5, shape)

    skill = 1.5 + effect(0.03, 1, readers, 1) + effect(0.01, 2, readers, 1) + np.reshape([gain, 0], (2, 1, 1))
    cases = effect(0.3, 1, 1, 2 * each) + effect(0.1, 2, 1, 2 * each) + effect(0.2, 1, readers, 2 * each)
    return skill * truth + cases + effect(0.4, 2, readers, 2 * each), truth


def test_false_alarms_come_at_five_per_cent_and_the_power_is_as_forecast():
    rng = np.random.default_rng(0)
    assert np.mean([analyse(*simulated(rng)).p < 0.05 for _ in range(1000)]) == pytest.approx(0.05, abs=0.015)
    shown = np.mean([analyse(*simulated(rng, gain=0.35)).p < 0.05 for _ in range(200)])
    assert power(5, 50, 50, auc=0.88, gain=0.049) == pytest.approx(shown, abs=0.15)


def test_the_export_for_imrmc_reads_back(tmp_path):
    ratings, truth = simulated(np.random.default_rng(0), readers=2, each=2)
    table = CrossedTable(["with", "without"], ["a", "b"], list("wxyz"), ratings, truth)
    (tmp_path / "t.csv").write_text(table.for_imrmc())

    read = read_crossed(tmp_path / "t.csv")

    assert table.for_imrmc().splitlines()[:2] == ["readerID,caseID,modalityID,score", "truth,w,truth,1"]
    assert read.treatments == table.treatments and (read.ratings == ratings).all() and (read.truth == truth).all()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,1,x,1,5 a,2,x,1,4 b,1,x,1,3", "reader 'b' has no rating of case 'x' under treatment '2'"),
        ("a,1,x,1,5 a,2,x,0,4", "row 3, column 'truth': the case 'x' has another truth"),
        ("a,1,x,1,high", "'high' is no number"),
        ("a,1,x,1,5 a,1,x,1,4", "another rating"),
        ("a,1,x,1,5", "has 1 treatments"),
        ("a,1,x,1,5 a,2,x,1,4", "needs 2 readers"),
    ],
)
def test_a_table_that_cannot_be_analysed_is_refused_with_the_cause(command, tmp_path, rows, cause):
    (tmp_path / "t.csv").write_text("\n".join(["reader,treatment,case,truth,rating", *rows.split()]))
    with pytest.raises(CommandError, match=cause):
        command("mrmc", tmp_path / "t.csv")
