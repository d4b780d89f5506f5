"""The public Python API. See docs/api.md."""

from gitgen.commands.cancel import cancel
from gitgen.commands.finish import finish
from gitgen.commands.gate import gate
from gitgen.commands.history import history
from gitgen.commands.quarantine import quarantine
from gitgen.commands.retry import retry
from gitgen.commands.start import start
from gitgen.commands.status import status
from gitgen.commands.trial import try_
from gitgen.commands.verify import Verified, verify, verify_merge
from gitgen.commands.why import why
from gitgen.core.errors import GitgenError, Refused, Unreachable, UsageError
from gitgen.core.findings import Finding, FindingKind
from gitgen.core.gate import Gate
from gitgen.core.history import History
from gitgen.core.model import Cause, State
from gitgen.core.timeline import Step
from gitgen.merge.model import EffectKind, Excuse, MergePreview
from gitgen.publish.result import Action, Result, Via
from gitgen.retry.verification import Verification
from gitgen.views.history_rows import HistoryRow, history_csv, history_rows
from gitgen.views.status import ReleaseStatus
from gitgen.views.why import Explained
from gitgen.workspace.environments import Scope

__all__ = [
    "Action",
    "Cause",
    "EffectKind",
    "Excuse",
    "Explained",
    "Finding",
    "FindingKind",
    "Gate",
    "GitgenError",
    "History",
    "HistoryRow",
    "MergePreview",
    "Refused",
    "ReleaseStatus",
    "Result",
    "Scope",
    "State",
    "Step",
    "Unreachable",
    "UsageError",
    "Verification",
    "Verified",
    "Via",
    "cancel",
    "finish",
    "gate",
    "history",
    "history_csv",
    "history_rows",
    "quarantine",
    "retry",
    "start",
    "status",
    "try_",
    "verify",
    "verify_merge",
    "why",
]
