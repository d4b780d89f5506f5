"""The old names of `incoming.py` and `verification.py`."""  # FORWARD

from collections.abc import Collection

from gitgen.retry.incoming import Incoming
from gitgen.retry.verification import Verification, verify_incoming
from gitgen.system.tree import Tree
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

__all__ = ["Gate", "Verification"]


class Gate(Incoming):
    def __init__(self, workspace: Workspace, target: Target, tree: Tree, against: str | None, renderer: object) -> None:
        super().__init__(workspace, target, tree, against)
        self._workspace = workspace
        self._render = bool(renderer)

    def run(self, proved: Collection[str] = ()) -> list[Verification]:
        return verify_incoming(self._workspace, self, render=self._render, proved=proved)
