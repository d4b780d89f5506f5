"""What the API server would reject in a rendered object."""

import re
from collections.abc import Iterator
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.naming import LABEL_LIMIT
from gitgen.core.paths import dig
from gitgen.core.quantities import parse_quantity
from gitgen.manifests.documents import items, mapping, name_of
from gitgen.manifests.model import Document
from gitgen.manifests.objects import kind_of, pod_templates, title

_LABEL_VALUE = re.compile(r"([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?")
_DNS_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")
_NAME_LIMITS = {
    "Job": LABEL_LIMIT,
    "Service": LABEL_LIMIT,
    "CronJob": 52,
    # Operators put the name in a label, or in the names of what they make.
    "JobSet.jobset.x-k8s.io": LABEL_LIMIT,
    "Job.batch.volcano.sh": LABEL_LIMIT,
    "SparkApplication.sparkoperator.k8s.io": LABEL_LIMIT,
    "AppWrapper.workload.codeflare.dev": LABEL_LIMIT,
    "Workflow.argoproj.io": LABEL_LIMIT,
    "TestRun.k6.io": LABEL_LIMIT - len("-initializer"),
    "RayJob.ray.io": 47,
}
_USUAL_NAME_LIMIT = 253
_KINDS_WITH_DNS_NAMES = ("Job", "Pod", "Service", "ConfigMap", "Secret")
_AT_MOST = f"of at most {LABEL_LIMIT} characters"


def invalid_names(item: Document) -> Iterator[str]:
    """Describe each name and label that the API server would reject."""
    templates = list(pod_templates(item))
    yield from _invalid_own_name(item)
    for holder in (item, *templates):
        for label, value in mapping(holder, "metadata", "labels").items():
            if isinstance(value, str) and not is_label_value(value):
                yield f'the label {label}="{value}" of {title(item)} is not a valid label {_AT_MOST}'
    for template in templates:
        for part in ("volumes", "containers", "initContainers"):
            for entry in items(template, "spec", part):
                name = str(dig(entry, "name") or "")
                if not _fits(_DNS_NAME, name):
                    yield f'"{name}" in the {part} of {title(item)} is not a valid name {_AT_MOST}'


def lack_of_a_name(item: Document) -> Iterator[str]:
    """Describe an object that has only a `generateName`, which an engine cannot apply unless it is a hook."""
    is_hook = any(key.endswith("/hook") for key in mapping(item, "metadata", "annotations"))
    if dig(item, "metadata", "generateName") and not (name_of(item) or is_hook):
        yield f"{title(item)} has `generateName` and no name, which works only for a hook"


def is_label_value(text: str) -> bool:
    return _fits(_LABEL_VALUE, text)


def _fits(pattern: re.Pattern[str], text: str) -> bool:
    return len(text) <= LABEL_LIMIT and bool(pattern.fullmatch(text))


def _invalid_own_name(item: Document) -> Iterator[str]:
    name = name_of(item)
    limit = name_limit(item)
    if len(name) > limit:
        yield f"the name of {title(item)} has {len(name)} characters, and {limit} is the most"
    elif name and item.get("kind") in _KINDS_WITH_DNS_NAMES and not _DNS_NAME.fullmatch(name):
        yield f"the name of {title(item)} is not a valid Kubernetes name"


def name_limit(item: Document) -> int:
    """How many characters the object's name may have."""
    kind = kind_of(item)
    limit = _NAME_LIMITS.get(kind, _USUAL_NAME_LIMIT)
    completions = dig(item, "spec", "completions")
    if kind == "Job" and dig(item, "spec", "completionMode") == "Indexed" and isinstance(completions, int):
        # Each pod's host name is the Job's name and an index.
        return limit - len(f"-{completions - 1}")
    return limit


def invalid_resources(item: Document) -> Iterator[str]:
    """Describe each amount that is no quantity, and each request that is over its limit."""
    for template in pod_templates(item):
        for container in items(template, "spec", "containers") + items(template, "spec", "initContainers"):
            requests = mapping(container, "resources", "requests")
            limits = mapping(container, "resources", "limits")
            for resource in {**requests, **limits}:
                yield from _invalid_amounts(item, resource, requests.get(resource), limits.get(resource))


def _invalid_amounts(item: Document, resource: str, request: Any, limit: Any) -> Iterator[str]:
    given = [amount for amount in (request, limit) if amount is not None]
    # What a variable will hold is not known here.
    known = [str(amount).strip() for amount in given if "${" not in str(amount)]
    try:
        amounts = [parse_quantity(amount) for amount in known]
    except UsageError:
        spellings = ", ".join(dict.fromkeys(str(amount) for amount in given))
        yield f"the {resource} of {title(item)} ({spellings}) is no quantity"
        return
    if amounts != sorted(amounts):
        yield f"{title(item)} requests {request} of {resource}, over its limit of {limit}"
