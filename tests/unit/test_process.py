"""Running other programs."""

import sys

from tests.support.processes import run

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_an_argument_that_the_locale_cannot_spell_is_a_failure_with_a_remedy():
    code = "from gitgen.system import process; print(process.run(['true', 'caf' + chr(233)], timeout=60).failure)"
    assert "LC_ALL" in run(sys.executable, "-c", code, env=ASCII_LOCALE)
