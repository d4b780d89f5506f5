"""A workload without what the API server, admission or a controller fills in, so that two can be compared."""

import re
from functools import lru_cache
from typing import Any

from gitgen.core.differences import Field
from gitgen.core.errors import UsageError
from gitgen.core.model import QUEUE_LABEL
from gitgen.core.quantities import format_quantity, parse_quantity
from gitgen.manifests.documents import mapping, without
from gitgen.manifests.model import Document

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
    **{source: {"defaultMode": 0o644} for source in ("secret", "configMap", "downwardAPI", "projected")},
    **{source: {"readOnly": False} for source in ("volumeMounts", "persistentVolumeClaim", "nfs")},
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
_FILLED_IN = re.compile(
    r"(batch\.kubernetes\.io/)?(controller-uid|job-name)|helm\.toolkit\.fluxcd\.io/.*|argocd\.argoproj\.io/instance"
    r"|app\.kubernetes\.io/(instance|managed-by)|topology\.kubernetes\.io/(zone|region)"
    rf"|(?!{re.escape(QUEUE_LABEL)}$|kueue\.x-k8s\.io/priority-class$)kueue\.x-k8s\.io/.*"
)
# An object of another kind is defaulted by its own controller, in ways that only it knows.
_BUILT_IN = ("Job", "Pod")


def _tidy(data: Any, under: str = "") -> Any:
    if isinstance(data, list):
        return [_tidy(item, under) for item in data]
    if not isinstance(data, dict):
        return data
    defaults, tidy = _DEFAULTS.get(under, {}), {}
    for key, value in data.items():
        is_amount = under in ("limits", "requests") or key in ("sizeLimit", "divisor")
        value = _amount(value) if is_amount and isinstance(value, str | int | float) else _tidy(value, key)
        filled_in = under in ("labels", "annotations") and _FILLED_IN.fullmatch(key)
        if not (filled_in or value in (None, "", [], {}) or (key in defaults and defaults[key] == value)):
            tidy[key] = value
    if under in ("containers", "initContainers") and tidy.get("imagePullPolicy") == _pull_policy(tidy.get("image")):
        del tidy["imagePullPolicy"]
    if under == "spec" and "containers" in tidy and (account := tidy.pop("serviceAccount", "default")) != "default":
        tidy.setdefault("serviceAccountName", account)
    if under == "spec" and tidy.get("volumeMode") == "Filesystem":
        del tidy["volumeMode"]
    return tidy


def _pull_policy(image: object) -> str:
    name = str(image).rpartition("/")[2]
    return "Always" if name.partition("@")[0].endswith(":latest") or ":" not in name else "IfNotPresent"


@lru_cache(maxsize=256, typed=True)
def _amount(value: str | float) -> Any:
    """One spelling for each amount, as the API server has."""
    try:
        amount = parse_quantity(value)
    except UsageError:
        return value
    return str(format_quantity(amount, "1Mi" if amount and amount % 1024 == 0 else "1m" if amount else "1"))


def comparable(item: Document) -> Document:
    """Its labels and spec."""
    spec = without(mapping(item, "spec"), "suspend")
    if item.get("kind") == "Job":
        spec = _job(spec)
    tidy: Document = _tidy({"metadata": {"labels": mapping(item, "metadata", "labels")}, "spec": spec})
    return tidy


def _job(spec: Document) -> Document:
    implied = {
        "podReplacementPolicy": "Failed" if spec.get("podFailurePolicy") else "TerminatingOrFailed",
        "completions": 1,
        "backoffLimit": 2**31 - 1 if spec.get("backoffLimitPerIndex") is not None else 6,
    }
    kept = without(spec, *([] if spec.get("manualSelector") else ["selector"]))
    return {key: value for key, value in kept.items() if key not in implied or implied[key] != value}


# Fields that only the live object has, since something added them as it was admitted or placed.
_ADDED_TO_PODS = re.compile(
    r"spec\.(nodeName|priority|preemptionPolicy|priorityClassName|imagePullSecrets|schedulingGates|overhead|tolerations"
    r"|volumes\[kube-api-access-|\w+\[[^]]*\]\.(volumeMounts\[kube-api-access-|resources\.requests))"
)
_ADDED_BY_KUEUE = re.compile(r"(^|\.)spec\.(nodeSelector|tolerations|schedulingGates)")
_POD_SPEC_OF_ANY_KIND = re.compile(r"template\.spec\.(?!template|restartPolicy|\w*[cC]ontainers\[[^]]*\]\.ports)")


def is_filled_in(live: Document, rendered: Document, field: Field) -> bool:
    """Whether a field that differs is only an addition which the retry's workload will get as well."""
    added = field.new is None or (
        isinstance(field.old, list) and isinstance(field.new, list) and all(item in field.old for item in field.new)
    )
    if not added:
        return False
    if field.path.startswith("metadata.labels") and not mapping(rendered, "metadata", "labels"):
        return True  # a Job without labels gets those of its template
    if QUEUE_LABEL in mapping(live, "metadata", "labels") and _ADDED_BY_KUEUE.search(field.path):
        return True
    if live["kind"] == "Pod":
        return bool(_ADDED_TO_PODS.match(field.path))
    return live["kind"] not in _BUILT_IN and not _POD_SPEC_OF_ANY_KIND.search(field.path)
