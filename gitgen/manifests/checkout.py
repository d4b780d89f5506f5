"""One state of the repository, as the engines and the renderer are given it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gitgen.manifests.chart import Chart
from gitgen.manifests.model import ChartSource
from gitgen.system.tree import Tree

if TYPE_CHECKING:
    from gitgen.manifests.rendering import Rendered


@dataclass(frozen=True)
class Checkout:
    """One state of the repository, and the ways to reach others."""

    tree: Tree
    remotes: tuple[str, ...]
    branches: frozenset[str]  # those that a commit made here may be meant for
    tree_at: Callable[[str | None, str], Tree]  # by URL (None for this repository) and revision
    charts: dict[ChartSource, Chart] = field(default_factory=dict)  # those fetched so far
    possible_branches: frozenset[str] = frozenset()  # those that it could also be merged into
    renders: dict[Any, "Rendered"] = field(default_factory=dict)  # those made so far, by their inputs
    cache_folder: Path | None = None  # for what is kept between commands
