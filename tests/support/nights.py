"""A nightly suite, one run after another, with the clock where a test puts it."""

from tests.support import samples
from tests.support.repos import Repo

DAY = 86400
ENDINGS = ("pass", "running", "oom", "error", "disrupted", "gone")


def see_night(repo: Repo, night, *also, later=3600, logs=None, **endings):
    """Show the run of that night, which is counted from 1 and from 5 January 2026, `later` seconds after it began.

    Each scenario has one of the samples' endings, or else fails with that termination message.
    """
    start = (night - 1) * DAY
    options = {"run": night, "start": start}
    objects = []
    for scenario, how in endings.items():
        if how in ENDINGS:
            objects += samples.job(scenario, how, end=start + 100, **options)
        else:
            objects += samples.said(scenario, how, **options)
    by_container = {f"stress/{name}-soak-{night}-x/test": text for name, text in (logs or {}).items()}
    repo.see(objects, *also, takenAt=samples.at(start + later), logs=by_container)
