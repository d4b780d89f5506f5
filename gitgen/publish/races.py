"""The loop around a command's steps: whoever loses a race plans again."""

import logging
import random
import time
from collections.abc import Callable

from gitgen.core.errors import Behind, BehindCluster
from gitgen.ledger import journal
from gitgen.publish.result import Result
from gitgen.publish.upstream import Upstream

log = logging.getLogger(__name__)
MOST_RACES = 10


def run_until_no_race_is_lost(upstream: Upstream, steps: Callable[[], Result]) -> Result:
    """Run the steps under the clone's lock, and from their start again if someone else pushed first."""
    lost_on: list[str | None] = []  # the remote's tip in each race that was lost
    with journal.locked(upstream.repo):
        while True:
            try:
                return steps()
            except Behind as behind:
                same_tip_again = bool(lost_on) and lost_on[-1] == upstream.tip
                lost_on.append(upstream.tip)
                # The cluster can be ahead of a fetch for a moment, but not of two that agree.
                is_lasting = isinstance(behind, BehindCluster) and same_tip_again
                if is_lasting or len(lost_on) == MOST_RACES:
                    raise
            log.info("Someone else moved first; planning again.")
            upstream.workspace.clusters.source(upstream.target.environment).refresh()
            time.sleep(random.uniform(0, 0.1 * len(lost_on)))
