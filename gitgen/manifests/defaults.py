"""A workload without what the API server, admission or a controller fills in, so that two can be compared."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from gitgen.core.differences import Field
from gitgen.core.errors import UsageError
from gitgen.core.model import QUEUE_LABEL
from gitgen.core.quantities import format_quantity, parse_quantity
from gitgen.manifests.documents import mapping, without
from gitgen.manifests.model import Document
from gitgen.manifests.objects import kind_of

_PROBE = {
    "timeoutSeconds": 1,
    "periodSeconds": 10,
    "successThreshold": 1,
    "failureThreshold": 3,
    "initialDelaySeconds": 0,
}
_CONTAINER = {
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    **dict.fromkeys(("stdin", "stdinOnce", "tty"), False),
}
_FILE_MODE = {"defaultMode": 0o644}
_WRITABLE = {"readOnly": False}
# By the key that a map stands under, the values that mean the same as leaving a field out.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "spec": {
        "parallelism": 1,
        "backoffLimit": 6,
        "completionMode": "NonIndexed",
        "manualSelector": False,
        "dnsPolicy": "ClusterFirst",
        "schedulerName": "default-scheduler",
        "terminationGracePeriodSeconds": 30,
        "restartPolicy": "Always",
        "serviceAccountName": "default",
        "enableServiceLinks": True,
        **dict.fromkeys(("hostNetwork", "hostPID", "hostIPC"), False),
    },
    **dict.fromkeys(("containers", "initContainers"), _CONTAINER),
    **dict.fromkeys(("livenessProbe", "readinessProbe", "startupProbe"), _PROBE),
    **dict.fromkeys(("secret", "configMap", "downwardAPI", "projected"), _FILE_MODE),
    **dict.fromkeys(("volumeMounts", "persistentVolumeClaim", "nfs"), _WRITABLE),
    "httpGet": {"scheme": "HTTP", "path": "/"},
    "ports": {"protocol": "TCP", "hostPort": 0},
    "fieldRef": {"apiVersion": "v1"},
    "resourceFieldRef": {"divisor": "0"},
    "serviceAccountToken": {"expirationSeconds": 3600},
    "onPodConditions": {"status": "True"},
}
# Every value that is filled in by itself, so that a snapshot's digest of one can be told for what it is.
USUAL_VALUES = (
    *(value for defaults in _DEFAULTS.values() for value in defaults.values()),
    *("IfNotPresent", "Filesystem", "Failed", "TerminatingOrFailed"),
)
# Labels and annotations that Helm, the Job controller, the scheduler or Kueue adds.
_ADDED_LABEL = re.compile(
    r"(batch\.kubernetes\.io/)?(controller-uid|job-name)"
    r"|app\.kubernetes\.io/(instance|managed-by)|topology\.kubernetes\.io/(zone|region)"
    rf"|(?!{re.escape(QUEUE_LABEL)}$|kueue\.x-k8s\.io/priority-class$)kueue\.x-k8s\.io/.*"
)
# Fields that only the live object has, since something added them as it was admitted or placed.
_ADDED_TO_PODS = re.compile(
    r"spec\.(nodeName|priority|preemptionPolicy|priorityClassName|imagePullSecrets|schedulingGates|overhead|tolerations"
    r"|volumes\[kube-api-access-|\w+\[[^]]*\]\.(volumeMounts\[kube-api-access-|resources\.requests))"
)
_ADDED_BY_KUEUE = re.compile(r"(^|\.)spec\.(nodeSelector|tolerations|schedulingGates)")
_POD_SPEC_OF_ANY_KIND = re.compile(r"template\.spec\.(?!template|restartPolicy|\w*[cC]ontainers\[[^]]*\]\.ports)")
_LARGEST_INT32 = 2**31 - 1

LabelTest = Callable[[str], bool]


def comparable(item: Document, engine_adds: LabelTest) -> Document:
    """The workload's labels and spec, without defaults. `engine_adds` tells the labels that its engine puts on it."""
    spec = without(mapping(item, "spec"), "suspend")
    if kind_of(item) == "Job":
        spec = _without_job_defaults(spec)
    labels = mapping(item, "metadata", "labels")
    return _tidy_map({"metadata": {"labels": labels}, "spec": spec}, "", engine_adds)


def _without_job_defaults(spec: Document) -> Document:
    """A Job's spec without the defaults that depend on its other fields, or that only a Job has."""
    implied = {
        "podReplacementPolicy": "Failed" if spec.get("podFailurePolicy") else "TerminatingOrFailed",
        "completions": 1,
        "backoffLimit": 6 if spec.get("backoffLimitPerIndex") is None else _LARGEST_INT32,
    }
    if not spec.get("manualSelector"):
        spec = without(spec, "selector")
    return {key: value for key, value in spec.items() if key not in implied or implied[key] != value}


def _tidy(data: Any, under: str, engine_adds: LabelTest) -> Any:
    """The data without defaults. `under` is the key that it stands under."""
    if isinstance(data, list):
        return [_tidy(item, under, engine_adds) for item in data]
    if isinstance(data, dict):
        return _tidy_map(data, under, engine_adds)
    return data


def _tidy_map(data: Document, under: str, engine_adds: LabelTest) -> Document:
    tidy = {}
    for key, given in data.items():
        if under in ("labels", "annotations") and (_ADDED_LABEL.fullmatch(key) or engine_adds(key)):
            continue
        value = _amount(given) if _is_amount(under, key, given) else _tidy(given, key, engine_adds)
        if not _is_default(under, key, value):
            tidy[key] = value
    if under in ("containers", "initContainers") and tidy.get("imagePullPolicy") == _pull_policy(tidy.get("image")):
        del tidy["imagePullPolicy"]
    if under == "spec":
        _tidy_spec(tidy)
    return tidy


def _tidy_spec(spec: Document) -> None:
    if "containers" in spec:
        # The API server copies the account between its old field and its new one.
        account = spec.pop("serviceAccount", "default")
        if account != "default":
            spec.setdefault("serviceAccountName", account)
    if spec.get("volumeMode") == "Filesystem":
        del spec["volumeMode"]


def _is_default(under: str, key: str, value: Any) -> bool:
    """Whether the value means the same as leaving its key out."""
    if value in (None, "", [], {}):
        return True
    defaults = _DEFAULTS.get(under, {})
    return key in defaults and bool(defaults[key] == value)


def _pull_policy(image: object) -> str:
    """The policy that the API server gives to a container that names none."""
    _, _, name = str(image).rpartition("/")
    tagged_name, _, _digest = name.partition("@")
    return "Always" if tagged_name.endswith(":latest") or ":" not in name else "IfNotPresent"


def _is_amount(under: str, key: str, value: Any) -> bool:
    holds_amount = under in ("limits", "requests") or key in ("sizeLimit", "divisor")
    return holds_amount and isinstance(value, str | int | float)


@lru_cache(maxsize=256, typed=True)
def _amount(value: str | float) -> Any:
    """One spelling for each amount, as the API server has."""
    try:
        amount = parse_quantity(value)
    except UsageError:
        return value
    if amount == 0:
        return "0"
    example = "1Mi" if amount % 1024 == 0 else "1m"
    return str(format_quantity(amount, like=example))


def is_filled_in(live: Document, rendered: Document, field: Field) -> bool:
    """Whether a field that differs is only an addition which the retry's workload will get as well."""
    if not _is_addition(live_value=field.old, rendered_value=field.new):
        return False
    if field.path.startswith("metadata.labels") and not mapping(rendered, "metadata", "labels"):
        return True  # a Job without labels gets those of its template
    if QUEUE_LABEL in mapping(live, "metadata", "labels") and _ADDED_BY_KUEUE.search(field.path):
        return True
    if live["kind"] == "Pod":
        return bool(_ADDED_TO_PODS.match(field.path))
    # An object of another kind is defaulted by its own controller, in ways that only it knows.
    return live["kind"] != "Job" and not _POD_SPEC_OF_ANY_KIND.search(field.path)


def _is_addition(*, live_value: Any, rendered_value: Any) -> bool:
    """Whether the live value is all that was rendered, and more."""
    if isinstance(live_value, list) and isinstance(rendered_value, list):
        return all(item in live_value for item in rendered_value)
    return rendered_value is None
