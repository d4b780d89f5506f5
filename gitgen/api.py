"""The public Python API. See docs/api.md."""

from gitgen.core.errors import GitgenError, Refused, Unreachable, UsageError
from gitgen.core.model import Cause, State
from gitgen.core.past import History
from gitgen.workflows.cancel import cancel
from gitgen.workflows.finish import finish
from gitgen.workflows.history import history
from gitgen.workflows.proposal import Result, Via
from gitgen.workflows.retry import retry
from gitgen.workflows.start import start
from gitgen.workflows.status import ReleaseStatus, status
from gitgen.workflows.verify import Verification, verify
from gitgen.workflows.workspace import Scope

__all__ = [
    "Cause",
    "GitgenError",
    "History",
    "Refused",
    "ReleaseStatus",
    "Result",
    "Scope",
    "State",
    "Unreachable",
    "UsageError",
    "Verification",
    "Via",
    "cancel",
    "finish",
    "history",
    "retry",
    "start",
    "status",
    "verify",
]
