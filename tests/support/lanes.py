"""A pytest plugin that keeps both cores busy: the tests with no server fill the time in which the others wait.

Each worker starts servers of its own, which take CPU even when idle. So only some workers take the tests that need
them, and end as soon as those have run.
"""

import os

import pytest
from xdist.scheduler import LoadGroupScheduling

FILLERS = ("gw0", "gw1")  # the workers that take only the tests in these folders
FOLDERS_WITH_NO_SERVER = ("tests/unit/", "tests/cli/")
FILLERS_NICENESS = 5


class Lanes(LoadGroupScheduling):
    """As `--dist loadgroup`, but each worker takes only the tests of its own kind."""

    def _assign_work_unit(self, node):
        is_filler = node.gateway.id in FILLERS
        own = (scope for scope in self.workqueue if scope.startswith(FOLDERS_WITH_NO_SERVER) == is_filler)
        scope = next(own, None)
        if scope is None:
            node.shutdown()
            return
        self.workqueue.move_to_end(scope, last=False)
        super()._assign_work_unit(node)


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_make_scheduler(config, log):
    return Lanes(config, log)


def pytest_configure():
    if os.environ.get("PYTEST_XDIST_WORKER") in FILLERS:
        os.nice(FILLERS_NICENESS)
