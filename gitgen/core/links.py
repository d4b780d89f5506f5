"""The URLs that `links` in gitgen.yaml make of one attempt."""

from collections.abc import Mapping
from datetime import UTC, datetime
from urllib.parse import quote

from gitgen.core import templates
from gitgen.core.model import Times
from gitgen.core.records import Retried

# Stands for a value that is not known, so that a URL which uses it can be told from one which does not.
_UNKNOWN = "gitgen-has-no-such-value"
# Brackets and spaces are not among these, since they would end a link in Markdown.
_URL_PUNCTUATION = "%/:?#@!$&'*+,;="


def links_of(
    configured: Mapping[str, str] | None, release: str, namespace: str, ending: Retried, now: datetime | None = None
) -> dict[str, str]:
    """Fill in each configured link, by name. One that needs something unknown, such as the pod, is left out."""
    if not configured:
        return {}
    times = ending.times or Times()
    values = {
        "release": release,
        "scenario": ending.name,
        "attempt": ending.attempt,
        "namespace": ending.namespace or namespace,
        "workload": ending.workload.name if ending.workload else None,
        "pod": ending.pod,
        "container": ending.container,
        "node": ending.node,
        "start": _timestamp(times.created),
        "end": _timestamp(times.ended or now),
    }
    variables = {key: _encoded(value) for key, value in values.items()}
    links = {}
    for name, template in configured.items():
        url = templates.render(template, f"links.{name}", **variables).strip()
        if _UNKNOWN not in url:
            links[name] = quote(url, safe=_URL_PUNCTUATION)
    return links


def _timestamp(moment: datetime | None) -> str | None:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else None


def _encoded(value: object) -> str:
    return _UNKNOWN if value is None else quote(str(value), safe="")
