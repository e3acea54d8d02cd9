from datetime import date, time

from reporting.review.enlisting import enlist
from studies.models import Study
from tests.factories import make_dataset, make_study
from tests.studies.patients.hospital import Hospital


def test_priors_are_earlier_chests_by_date_and_time_whatever_the_order_of_import(ada, command, tmp_path):
    hospital = Hospital(command, tmp_path)
    for study, (day, clock) in enumerate([("14", "213000"), ("14", "060000"), ("13", "2359"), ("14", "1200")], 1):
        hospital.take_image("--clinical", study=study, StudyDate=f"202403{day}", StudyTime=clock)
    hospital.take_image(study=5, StudyDate="20240301", BodyPartExamined="KNEE")
    evening, morning, *_ = (ada.get(enlist(study).get_absolute_url()) for study in Study.objects.order_by("pk"))
    assert [prior.name for prior in morning.context["priors"]] == ["13 Mar 2024, 23:59"]
    assert [prior.name[-5:] for prior in evening.context["priors"]] == ["12:00", "06:00", "23:59"]
    assert "14 Mar 2024, 21:30" in evening.text and "14 Mar 2024, 06:00" in ada.get("/worklist/").text


def test_a_study_that_cannot_be_placed_in_time_is_not_called_earlier(ada):
    dataset, day = make_dataset(), date(2024, 3, 14)
    untimed, undated = make_study(dataset, patient="p", date=day), make_study(dataset, patient="p")
    review = enlist(make_study(dataset, patient="p", date=day, time=time(6)))
    priors = ada.get(review.get_absolute_url()).context["priors"]
    assert [(prior.study, prior.is_earlier) for prior in priors] == [(untimed, False), (undated, False)]
    assert "Earlier or later: 14 Mar 2024" in ada.get(f"{review.get_absolute_url()}images/?beside={untimed.pk}").text
