"""The loop around a pipeline: whoever loses a race plans again."""

import logging
import random
import time
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from gitgen.core.errors import Behind, BehindCluster
from gitgen.ledger import journal
from gitgen.publish.publisher import Publisher
from gitgen.publish.result import Result, Via

P = ParamSpec("P")
log = logging.getLogger(__name__)
MOST_RACES = 10


def again_after_a_lost_race(
    pipeline: Callable[Concatenate[Publisher, P], Result],
) -> Callable[Concatenate[Publisher, P], Result]:
    """Run the pipeline under the clone's lock, and from its start again if someone else pushed first."""

    @wraps(pipeline)
    def run(publisher: Publisher, /, *arguments: P.args, **options: P.kwargs) -> Result:
        workspace, local_only = publisher.workspace, publisher.via is Via.COMMIT
        if local_only and publisher.dry_run:
            return pipeline(publisher, *arguments, **options)
        tips: list[str | None] = []
        with journal.locked(workspace.repo):
            while True:
                try:
                    return pipeline(publisher, *arguments, **options)
                except Behind as behind:
                    tips.append(publisher.tip)
                    # The cluster can be ahead of a fetch for a moment, but not of two that agree.
                    lasting = isinstance(behind, BehindCluster) and tips[-2:] == [tips[-1]] * 2
                    if local_only or lasting or len(tips) == MOST_RACES:
                        raise
                log.info("Someone else moved first; planning again.")
                workspace.clusters.source(publisher.target.environment).refresh()
                time.sleep(random.uniform(0, 0.1 * len(tips)))

    return run
