"""What `doctor` says about the tools, the variables, and an environment's own settings."""

from collections.abc import Iterator

from gitgen.config.schema import Environment
from gitgen.core.errors import UsageError
from gitgen.core.links import links_of
from gitgen.core.model import State
from gitgen.core.records import Retried
from gitgen.discovery.diagnosis import Diagnosis, Level
from gitgen.manifests import kustomize
from gitgen.system import delivery
from gitgen.system.process import NOTIFY_VARIABLE, find_tool, notify_urls


def diagnose_tools() -> Iterator[Diagnosis]:
    """Say whether each program that gitgen runs is installed."""
    programs = {"helm": find_tool("helm"), "kustomize or kubectl": kustomize.tool()}
    for name, program in programs.items():
        if program:
            yield Diagnosis(Level.OK, "tools", f"{name} is on PATH")
        else:
            fix = "Install it: `retry` and `verify` need it for their checks."
            yield Diagnosis(Level.PROBLEM, "tools", f"{name} is not on PATH", fix)


def diagnose_notifications() -> Iterator[Diagnosis]:
    """Say whether each URL to notify has a valid form. It is named by its number, since it holds a secret."""
    for number, url in enumerate(notify_urls(), 1):
        which = f"URL {number} of {NOTIFY_VARIABLE}"
        if delivery.parses(url):
            yield Diagnosis(Level.OK, "notify", f"{which} parses; nothing was sent to it")
        else:
            fix = "Separate the URLs with spaces, and check its form."
            yield Diagnosis(Level.PROBLEM, "notify", f"{which} is no Apprise URL", fix)


def diagnose_environment(environment: Environment) -> Iterator[Diagnosis]:
    """Find a link whose template is broken."""
    try:
        links_of(environment.config.links, "", "", Retried("", 0, State.FAILED))
    except UsageError as error:
        yield Diagnosis(Level.PROBLEM, environment.file, str(error))
