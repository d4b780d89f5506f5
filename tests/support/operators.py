"""A workload in each state of each operator that has a preset, written after those projects' own types."""

from copy import deepcopy
from typing import NamedTuple

from tests.support import samples
from tests.support.samples import at, condition

NOW = at(7200)  # long after anything that waits would be stuck
SECRET = "hunter2"  # in each message that an operator wrote
POD = {"spec": {"restartPolicy": "Never", "containers": [{"name": "test", "image": "busybox"}]}}
CHART = samples.chart(
    """{{- range .Values.scenarios }}
---
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata:
  name: {{ .name }}-{{ $.Release.Name }}-{{ $.Values.run | default 1 }}
  labels: {scenario: {{ .scenario | default .name }}}
spec: {{ toJson .spec }}
{{- end }}
"""
)


class Case(NamedTuple):
    """One workload, and the verdict that it should get."""

    api_version: str
    kind: str
    spec: dict
    verdict: str
    status: dict
    pods: tuple = ()  # how each of its own pods ended, as `samples.job` takes it
    jobs: dict | None = None  # the same for its Jobs, by what follows its name in theirs
    edits: dict | None = None  # what has been changed in its live spec

    def entry(self, name):
        """Its entry in the values of CHART."""
        return {"name": name, "apiVersion": self.api_version, "kind": self.kind, "spec": self.spec}

    def objects(self, scenario, release="soak"):
        """The workload, and then all that it owns."""
        made, _ = samples.job(scenario, "pass", release)
        spec = {**self.spec, **(self.edits or {})}
        top = {**made, "apiVersion": self.api_version, "kind": self.kind, "spec": spec, "status": self.status}
        name = top["metadata"]["name"]
        owned = []
        for index, how in enumerate(self.pods):
            _, pod = samples.job(scenario, how, name=f"{name}-work-{index}")
            pod["metadata"]["name"] = f"{name}-work-{index}"
            owned.append(owned_by(top, pod))
        for ending, how in (self.jobs or {}).items():
            job, pod = samples.job(scenario, "error" if isinstance(how, int) else how, name=f"{name}-{ending}")
            if isinstance(how, int):
                pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] = how
            owned += [owned_by(top, job), pod]
        return [deepcopy(top), *owned]


def owned_by(owner, item):
    """The item, as the owner's controller would have made it."""
    metadata = owner["metadata"]
    reference = {"kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"], "controller": True}
    reference["apiVersion"] = owner["apiVersion"]
    return {**item, "metadata": {**item["metadata"], "annotations": {}, "labels": {}, "ownerReferences": [reference]}}


def files(cases, **release):
    """A repository whose base has these cases, by name."""
    values = {"run": 1, "scenarios": [case.entry(name) for name, case in cases.items()]}
    return {
        **CHART,
        samples.CONFIG: samples.config(release),
        "lab/apps/kustomization.yaml": samples.kustomization("soak.yaml"),
        "lab/apps/soak.yaml": samples.helm_release(path="./charts/own", values=values),
    }


def objects(cases, release="soak"):
    return [item for name, case in cases.items() for item in case.objects(name, release)]


def k6(verdict, stage, *runners, initializer="pass", conditions=()):
    spec = {"parallelism": 2, "script": {"configMap": {"name": "load", "file": "test.js"}}}
    jobs = {"initializer": initializer} if initializer else {}
    if runners:
        jobs |= {"starter": "pass", **dict(enumerate(runners, 1))}
    status = {"stage": stage, "conditions": list(conditions)} if stage else {}
    return Case("k6.io/v1alpha1", "TestRun", spec, verdict, status, jobs=jobs)


def ray(verdict, phase, own="", reason="", submitter=None, head=None, **edits):
    spec = {"entrypoint": "python load.py", "rayClusterSpec": {"headGroupSpec": {"template": POD}}}
    status = {"jobDeploymentStatus": phase, "jobStatus": own, "reason": reason, "message": SECRET}
    jobs = {"submitter": submitter} if submitter else {}
    return Case("ray.io/v1", "RayJob", spec, verdict, status, (head,) if head else (), jobs, edits)


def spark(verdict, state, *driver, executions=1, **edits):
    spec = {"type": "Python", "sparkVersion": "4.0.0", "image": "spark", "mainApplicationFile": "local:///load.py"}
    spec |= {"driver": {}, "executor": {}}
    status = {"applicationState": {"state": state, "errorMessage": SECRET}, "driverInfo": {}}
    status |= {"submissionAttempts": 1, "executionAttempts": executions}
    return Case("sparkoperator.k8s.io/v1beta2", "SparkApplication", spec, verdict, status, driver, edits=edits)


def volcano(verdict, phase, *pods, policy=None, of_task=None):
    task = {"name": "work", "replicas": 2, "template": POD, "policies": [of_task] if of_task else []}
    spec = {"schedulerName": "volcano", "tasks": [task], "policies": [policy] if policy else []}
    state = {"phase": phase, "lastTransitionTime": at(100)}
    status = {"state": state, "conditions": [{"status": phase, "lastTransitionTime": at(100)}]}
    return Case("batch.volcano.sh/v1alpha1", "Job", spec, verdict, status if phase else {}, pods)


def wrapper(verdict, phase, job=None, unhealthy=None, resets=0, **edits):
    wrapped = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"generateName": "load-"},
        "spec": {"template": POD},
    }
    conditions = [condition("Unhealthy", unhealthy, SECRET)] if unhealthy else []
    status = {"phase": phase, "resettingCount": resets, "conditions": conditions}
    spec = {"components": [{"template": wrapped}]}
    return Case("workload.codeflare.dev/v1beta2", "AppWrapper", spec, verdict, status, (), job and {"job": job}, edits)


def workflow(verdict, phase, *steps, **edits):
    spec = {"entrypoint": "main", "templates": [{"name": "main", "container": {"name": "test", "image": "busybox"}}]}
    status = {"phase": phase, "startedAt": at(0), "message": SECRET}
    if phase in ("Succeeded", "Failed", "Error"):
        status |= {"finishedAt": at(100), "conditions": [{"type": "Completed", "status": "True"}]}
    return Case("argoproj.io/v1alpha1", "Workflow", spec, verdict, status, steps, edits=edits)


def batch(verdict, status=None, pods=(), **spec):
    return Case("batch/v1", "Job", {"backoffLimit": 0, "template": POD, **spec}, verdict, status or {}, pods)


ABORT = {"event": "PodFailed", "action": "AbortJob"}
CLOUD_ABORT = condition("CloudTestRunAborted", "CloudTestRunAbortedTrue", SECRET)

# By operator, then by scenario.
STATES = {
    "k6": {
        "never-seen": k6("stuck/unknown", "", initializer=None),
        "initializing": k6("running", "initialization", initializer="running"),
        "no-runners-made": k6("stuck/unknown", "initialized"),
        "created": k6("running", "created", "running", "running"),
        "started": k6("running", "started", "running", "running"),
        "one-still-runs": k6("running", "started", 99, "running"),
        "finished-early": k6("running", "finished", "pass", "running"),
        "stopped": k6("passed", "stopped", "pass", "pass"),
        "passed": k6("passed", "finished", "pass", "pass"),
        "threshold": k6("failed/error", "finished", "pass", 99),
        "oom": k6("failed/oom", "finished", 99, "oom"),
        "one-runner-gone": k6("failed/pod-gone", "finished", "pass"),
        "all-runners-gone": k6("failed/pod-gone", "finished"),
        "stopped-by-api": k6("cancelled", "finished", 99, 103),
        "cloud-abort": k6("cancelled", "finished", "pass", "pass", conditions=[CLOUD_ABORT]),
        "bad-script": k6("failed/init", "error", initializer=107),
        "too-few-users": k6("failed/config", "error"),
    },
    "ray": {
        "never-seen": ray("stuck/unknown", ""),
        "initializing": ray("running", "Initializing", head="running"),
        "interactive": ray("waiting", "Waiting", head="running"),
        "running": ray("running", "Running", "RUNNING", submitter="running", head="running"),
        "borrowed-cluster": ray("running", "Running", "PENDING"),
        "about-to-pass": ray("waiting", "Running", "SUCCEEDED", submitter="running"),
        "about-to-fail": ray("waiting", "Running", "FAILED", submitter="error"),
        "being-stopped": ray("cancelled", "Running", "STOPPED", head="running"),
        "retrying": ray("waiting", "Retrying", "FAILED", "AppFailed", submitter="error"),
        "suspending": ray("cancelled", "Suspending", "RUNNING", suspend=True),
        "suspended": ray("cancelled", "Suspended", suspend=True),
        "resuming": ray("waiting", "Suspended"),
        "passed": ray("passed", "Complete", "SUCCEEDED", submitter="pass", head="running"),
        "stopped": ray("cancelled", "Complete", "STOPPED", submitter="pass"),
        "stopped-submitter": ray("cancelled", "Failed", "STOPPED", "SubmissionFailed", submitter="error"),
        "older-operator": ray("failed/error", "Complete", "FAILED", submitter="pass"),
        "complete-how": ray("stuck/unknown", "Complete", submitter="pass", head="running"),
        "disagree": ray("stuck/unknown", "Failed", "SUCCEEDED", "SubmissionFailed", submitter="error", head="running"),
        "app-failed": ray("failed/error", "Failed", "FAILED", "AppFailed"),
        "head-oom": ray("failed/oom", "Failed", "RUNNING", "AppFailed", head="oom"),
        "head-deleted": ray("failed/pod-gone", "Failed", "RUNNING", "AppFailed"),
        "submission": ray("failed/error", "Failed", "RUNNING", "SubmissionFailed", submitter="error"),
        "deadline": ray("failed/deadline", "Failed", "RUNNING", "DeadlineExceeded"),
        "early-deadline": ray("failed/deadline", "Failed", "", "PreRunningDeadlineExceeded"),
        "out-of-sight": ray("failed/unknown", "Failed", "RUNNING", "JobStatusCheckTimeoutExceeded", head="running"),
        "no-last-word": ray("failed/pod-gone", "Failed", "FAILED", "JobDeploymentStatusTransitionGracePeriodExceeded"),
        "invalid": ray("failed/config", "ValidationFailed", "", "ValidationFailed"),
    },
    "spark": {
        "never-seen": spark("stuck/unknown", ""),
        "submitted": spark("running", "SUBMITTED", "running"),
        "running": spark("running", "RUNNING", "running"),
        "not-noticed-yet": spark("running", "RUNNING", "error"),
        "driver-unknown": spark("stuck/unknown", "UNKNOWN"),
        "resubmitting": spark("waiting", "SUBMISSION_FAILED", executions=0),
        "succeeding": spark("waiting", "SUCCEEDING", "pass"),
        "failing": spark("waiting", "FAILING", "error"),
        "invalidating": spark("waiting", "INVALIDATING", "killed"),
        "rerun": spark("waiting", "PENDING_RERUN"),
        "suspending": spark("cancelled", "SUSPENDING", "killed", suspend=True),
        "suspended": spark("cancelled", "SUSPENDED", suspend=True),
        "resuming": spark("waiting", "RESUMING"),
        "passed": spark("passed", "COMPLETED", "pass"),
        "error": spark("failed/error", "FAILED", "error"),
        "oom": spark("failed/oom", "FAILED", "oom"),
        "preempted": spark("failed/disrupted", "FAILED", "disrupted"),
        "driver-deleted": spark("failed/pod-gone", "FAILED"),
        "never-submitted": spark("failed/config", "FAILED", executions=0),
    },
    "volcano": {
        "never-seen": volcano("stuck/unknown", ""),
        "queued": volcano("waiting", "Pending"),
        "running": volcano("running", "Running", "error", "running"),
        "restarting": volcano("waiting", "Restarting", "error", "killed"),
        "completing": volcano("waiting", "Completing", "pass", "running"),
        "passed": volcano("passed", "Completed", "pass", "pass"),
        "told-to-complete": volcano("cancelled", "Completed"),
        "failed": volcano("failed/error", "Failed", "pass", "error"),
        "out-of-restarts": volcano("failed/pod-gone", "Failed"),
        "aborting": volcano("cancelled", "Aborting", "running", "running"),
        "aborted": volcano("cancelled", "Aborted", "error"),
        "terminating": volcano("cancelled", "Terminating", "running"),
        "terminated": volcano("cancelled", "Terminated", "error", policy=ABORT),
        "policy-aborting": volcano("waiting", "Aborting", "error", "running", policy=ABORT),
        "policy-aborted": volcano("failed/error", "Aborted", "error", policy=ABORT),
        "task-policy": volcano("failed/oom", "Terminated", "oom", of_task={"exitCode": 137, "action": "TerminateJob"}),
        "other-exit-code": volcano("failed/pod-gone", "Aborted", "error", policy={"exitCode": 9, "action": "AbortJob"}),
        "person-or-policy": volcano("failed/pod-gone", "Aborted", policy=ABORT),
    },
    "app-wrapper": {
        "never-seen": wrapper("stuck/unknown", ""),
        "about-to-resume": wrapper("waiting", "Suspended"),
        "suspending": wrapper("cancelled", "Suspending", "running", suspend=True),
        "suspended": wrapper("cancelled", "Suspended", suspend=True),
        "resuming": wrapper("running", "Resuming", "running"),
        "running": wrapper("running", "Running", "running"),
        "grace-period": wrapper("running", "Running", "error", "FoundFailedPods"),
        "resetting": wrapper("waiting", "Resetting", "error", "FailedComponent", resets=1),
        "passed": wrapper("passed", "Succeeded", "pass"),
        "cleaned-up": wrapper("passed", "Succeeded"),
        "oom": wrapper("failed/oom", "Failed", "oom", "FailedComponent", resets=3),
        "out-of-resets": wrapper("failed/error", "Failed", None, "FailedComponent", resets=3),
        "failed-once": wrapper("failed/pod-gone", "Failed", None, "FoundFailedPods"),
        "never-ready": wrapper("failed/pod-gone", "Failed", None, "InsufficientPodsReady", resets=3),
        "bad-node": wrapper("failed/disrupted", "Failed", None, "AutopilotNoExecute"),
        "rejected": wrapper("failed/config", "Failed", None, "CreateFailed"),
        "job-deleted": wrapper("cancelled", "Failed", None, "MissingComponent"),
        "terminating": wrapper("cancelled", "Terminating"),
    },
    "workflow": {
        "never-seen": workflow("stuck/unknown", ""),
        "at-a-semaphore": workflow("waiting", "Pending"),
        "running": workflow("running", "Running", "pass", "running"),
        "between-steps": workflow("running", "Running", "pass"),
        "between-tries": workflow("running", "Running", "error"),
        "suspended": workflow("cancelled", "Running", "pass", suspend=True),
        "stopping": workflow("cancelled", "Running", "running", shutdown="Stop"),
        "terminated": workflow("cancelled", "Failed", "killed", shutdown="Terminate"),
        "passed": workflow("passed", "Succeeded", "error", "pass"),
        "failed": workflow("failed/error", "Failed", "pass", "error", activeDeadlineSeconds=600),
        "deadline": workflow("failed/deadline", "Failed", "killed", activeDeadlineSeconds=90),
        "error": workflow("failed/oom", "Error", "oom"),
        "pod-deleted": workflow("failed/pod-gone", "Error"),
    },
}
EVERY_STATE = {f"{operator[:3]}-{name}": case for operator, cases in STATES.items() for name, case in cases.items()}
