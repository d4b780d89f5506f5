"""The variables that Argo CD fills into parameters and the names of values files."""

import posixpath
import re
from collections.abc import Mapping

from gitgen.engines.argo.application import AppSource

_VARIABLE = re.compile(r"\$\{?(?P<name>ARGOCD_\w+)\}?")
# The commit that will be synced does not exist yet.
_ANY_COMMIT = "a" * 40


def variables_for(name: str, namespace: str, source: AppSource) -> dict[str, str]:
    """The variables of one source of the Application with this name and destination."""
    return {
        "ARGOCD_APP_NAME": name,
        "ARGOCD_APP_NAMESPACE": namespace,
        "ARGOCD_APP_SOURCE_PATH": posixpath.normpath(source.path or "."),
        "ARGOCD_APP_SOURCE_REPO_URL": source.url,
        "ARGOCD_APP_SOURCE_TARGET_REVISION": str(source.document.get("targetRevision") or "HEAD"),
        "ARGOCD_APP_REVISION": _ANY_COMMIT,
        "ARGOCD_APP_REVISION_SHORT": _ANY_COMMIT[:7],
        "ARGOCD_APP_REVISION_SHORT_8": _ANY_COMMIT[:8],
    }


def fill(text: str, variables: Mapping[str, str]) -> str:
    """Put the variables into a text. One that is not known stays as it is."""
    return _VARIABLE.sub(lambda match: variables.get(match["name"], match.group()), text)
