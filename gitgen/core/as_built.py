"""How the base that runs stands to the one that git's newest commit gives."""

from gitgen.core.model import Frozen

# How messages name the unseen values of a release whose render is not the engine's.
UNLIKE_THE_RENDER = "the inputs that only the engine has"


class AsBuilt(Frozen, frozen=True):
    """What the cluster has shown of how the engine built the base. With no field set, git alone says it all."""

    revision: str | None = None  # the chart's commit, version or digest, if that is not the chart that git names now
    version_suffix: str | None = None  # what follows the `+` in its version, if git would give another
    is_unlike_the_render: bool = False  # even from that chart, gitgen does not render what the engine did


class ReportedChart(Frozen, frozen=True):
    """What an engine says of the chart that it last deployed."""

    revision: str | None = None  # its commit, version or digest
    version: str | None = None  # in the place of that, for a chart in git, the version in its Chart.yaml
    version_suffix: str = ""


def plain_version(version: object) -> str:
    """A chart's version as Flux writes it before a suffix: three numbers with no `v`, and any pre-release."""
    without_suffix, _, _ = str(version).partition("+")
    numbers, dash, prerelease = without_suffix.removeprefix("v").partition("-")
    numbers += ".0" * (2 - numbers.count("."))
    return f"{numbers}{dash}{prerelease}"
