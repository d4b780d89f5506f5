"""The list of report formats has one owner."""

import re

from gitgen.views.report.formats import FORMATS
from tests.support.repos import ROOT


def test_the_help_of_report_lists_every_format():
    (listed,) = re.findall(r'help="(markdown[^.]*)\.', (ROOT / "gitgen/cli/report.py").read_text())
    assert set(re.split(", | or ", listed)) == FORMATS.keys()
