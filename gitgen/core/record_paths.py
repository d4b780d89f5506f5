"""Where records and a retry's values are, within an overlay."""

import posixpath
import re

RECORD_NAME = "retry.yaml"
VALUES_NAME = "values.yaml"
RUN_TIME = "%Y%m%d-%H%M%S"  # which a run's id starts with, so that ids sort by time
RUN_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{4}")
RUN_RECORD = re.compile(rf"(?P<overlay>.*/|)(?P<release>[^/]+)-runs/(?P<run>{RUN_ID.pattern})-[^/]+")


def runs_folder(overlay: str, release: str) -> str:
    """The folder that holds the records of a release's cancels, finishes and starts."""
    return posixpath.join(overlay, f"{release}-runs")
