from collections import defaultdict

import numpy as np
import pytest

from studies.findings import TARGET_FINDINGS
from studies.labelers.rules import read_report
from studies.reports.sections import split_sections
from workflows.demo.cases import draw_case
from workflows.demo.report_writer import stated_subtypes, write_report


def test_the_rules_read_just_what_a_report_states_and_an_omission_is_unmentioned():
    for case in (draw_case(0, number) for number in range(300)):
        text, stated = write_report(case), stated_subtypes(case)
        read = read_report(text)
        assert {subtype for subtype in read.subtypes if subtype.finding in TARGET_FINDINGS} == set(stated), text
        assert not any(subtype.finding in read.labels for subtype in set(case.subtypes) - set(stated)), text
        assert 3 <= split_sections(text).findings.count(".") <= 6


def test_a_third_have_each_finding_and_three_in_ten_of_every_grade_are_omitted():
    cases = [draw_case(0, number) for number in range(3000)]
    omitted = defaultdict(list)
    for case in cases:
        stated = stated_subtypes(case)
        for subtype in case.subtypes:
            omitted[subtype.level - 1].append(subtype not in stated)
    assert [np.mean(omitted[grade]) for grade in range(3)] == pytest.approx([0.3] * 3, abs=0.05)
    shares = [np.mean([bool(case.subtype_of(finding)) for case in cases]) for finding in TARGET_FINDINGS]
    assert shares == pytest.approx([1 / 3] * 3, abs=0.03)
