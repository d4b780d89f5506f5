"""Where records and a retry's values are, within an overlay."""

import posixpath
import re

RECORD_NAME = "retry.yaml"
COPY_RECORD_NAME = "trial.yaml"
SIDE_RECORD_NAMES = (RECORD_NAME, COPY_RECORD_NAME)
VALUES_NAME = "values.yaml"
RUN_TIME = "%Y%m%d-%H%M%S"  # which a run's id starts with, so that ids sort by time
RUN_ID = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{4}")
RUN_RECORD = re.compile(rf"(?P<overlay>.*/|)(?P<release>[^/]+)-runs/(?P<run>{RUN_ID.pattern})-[^/]+")
TRIAL_RESULT = re.compile(r"(.*/)?(?P<run>[^/]+)-try(?P<number>[0-9]+)\.yaml")  # within the folder of the runs


def side_records(folder: str) -> list[str]:
    """Where a folder's record would be, if it holds a retry or a trial's copy."""
    return [posixpath.join(folder, name) for name in SIDE_RECORD_NAMES]


def is_side_record(path: str) -> bool:
    """Whether a file has the name of a retry's record, or of a copy's."""
    return posixpath.basename(path) in SIDE_RECORD_NAMES


def runs_folder(overlay: str, release: str) -> str:
    """The folder that holds the records of a release's cancels, finishes and starts."""
    return posixpath.join(overlay, f"{release}-runs")
