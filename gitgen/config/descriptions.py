"""What each key of gitgen.yaml means. Editors show this, and docs/configuration.md is made from it."""

DESCRIPTIONS = {
    "Config": {
        "version": "The version of this format, which is 1.",
        "releases": "The HelmReleases or Applications whose failed jobs gitgen retries.",
        "context": "The kubeconfig context. Without it, gitgen uses the current one, or its pod's service account.",
        "engineContext": "The context that holds the HelmReleases or Applications, if the jobs run on another.",
        "branch": "The branch that is applied. Without it, gitgen goes by the manifests, then the remote's default.",
        "policy": "Which failures are retried, how often, and with what changes.",
        "forge": "Where pull requests go.",
        "templates": "Your own wording for commits and pull requests.",
        "operators": "Pods other than the jobs whose CPU and memory `watch --record` samples.",
        "links": "Named URLs of your log store and dashboards, written in Jinja.",
        "notify": "Which notifications `watch` sends.",
    },
    "ReleaseConfig": {
        "manifest": "The file that defines the HelmRelease or Application.",
        "name": "Which one is meant, if the file holds several or an ApplicationSet.",
        "overlay": "Where retries go: a folder that is applied, and whose build includes the base. Without it, the "
        "manifest's folder.",
        "namespace": "Where the jobs run, if git does not say, or if the chart chooses another namespace.",
        "scenarios": "Where the scenarios are, and how their workloads are recognised.",
        "kinds": "The workload kinds to read besides Jobs, Pods and the presets that a chart in this repository "
        "renders. Without it, every preset is read for a chart from elsewhere.",
        "retryName": "A retry's name, in Jinja. It may also use `revision`, the base's Helm revision, or the first "
        "7 characters of its synced commit or digest. That is `0` if it is not known.",
        "retryValues": "Values that every retry gets, and the base does not.",
        "ignoreDifferences": "Fields in which a retry may differ from the workload that failed without a warning.",
        "copyFromCluster": "For an ApplicationSet: the parameters, values and fields of its Application that may be "
        "copied into git, although git does not hold them.",
        "pinByCommit": "Never pin a retry with a copy of its chart. Under Argo CD, a chart in this repository is then "
        "pinned to a commit, and the Application holds a second copy of the values.",
        "runPath": "The value that `gitgen start` raises. Under Flux it is added if it is absent, which is enough "
        "for names that hold `.Release.Revision`.",
        "policy": "Each key that is given here replaces the same key of the environment's policy.",
    },
    "ScenarioSpec": {
        "by": "How the failed jobs are picked: by `values` or by `workload`. By workload, only `container`, "
        "`together` and `ignore` apply.",
        "path": "Where the values hold the scenarios, as a list of maps, a list of names, or a map.",
        "key": "The field that names an entry of a list.",
        "label": "The label that carries that name on each workload, or `false` if there is none.",
        "container": "The test container, or a list of them. It is needed only if a pod has several.",
        "enabled": "The field that switches an entry on. An entry in which it is `false` is no scenario.",
        "together": "Groups of scenarios that run again whole, or not at all.",
        "ignore": "Globs for the names of workloads that serve the tests and never end. They are kept in a retry, "
        "and never judged.",
        "expand": "Whether `copies` and `matrix` make scenarios, as in the stress chart. Without it, gitgen goes by "
        "the `gitgen/expand` annotation of a chart that git holds.",
    },
    "Kind": {
        "apiVersion": "The kind's group and version.",
        "kind": "The kind's name.",
        "passed": "The condition that is true once it has passed, or a test of a field.",
        "failed": "The same, once it has failed and its operator will not try again.",
        "cancelled": "The same, once a person has stopped it.",
        "plural": "The resource's name, if that is not the kind with an `s`.",
        "through": "A kind that stands between it and its Jobs or pods, as JobSet does for TrainJob.",
    },
    "FieldTest": {
        "field": "The path of a field in the workload's status, such as `status.phase`.",
        "is": "The values of that field which count.",
    },
    "Policy": {
        "maxRetries": "How often one scenario is retried in one run.",
        "maxDisruptions": "The same, for the cause `disrupted`, which is counted apart.",
        "stuckAfter": "How long a workload may make no progress before it is `stuck`.",
        "silentAfter": "How long a running test may log nothing before it is `stuck`, such as `30m`.",
        "scriptTimeout": "How long a rule's script may run.",
        "logLines": "How many lines of a failed container's log go into git. Above 0, its message goes in too.",
        "allowPreemption": "Whether a rule may raise a retry's priority so far that it could preempt healthy jobs.",
        "massFailure": "`watch` retries nothing by itself when so much of a suite fails at once.",
        "figures": "By name, the figures that the gate compares with earlier runs.",
        "rules": "What to do about particular failures. The first rule that matches decides.",
    },
    "FigureRule": {
        "better": "Which way the figure improves.",
        "tolerance": "How much worse than its baseline it may be, such as `20%`.",
    },
    "MassFailure": {
        "percent": "More than this share of the scenarios must have failed.",
        "atLeast": "And at least this many of them.",
    },
    "Rule": {
        "name": "The name by which `status` and the record refer to the rule.",
        "when": "Which failures it is for. Every condition that is given must hold.",
        "retry": "`false` holds the failure. `true` retries a cause that is held by default, if `when.cause` names it.",
        "maxRetries": "Replaces the budget for these failures.",
        "backoff": "How long to wait after the failure, such as `15m`.",
        "grow": "Amounts to multiply.",
        "set": "Values to set in the scenario's entry, by path. Text is Jinja.",
        "script": "A program that rewrites the entry, after `grow` and `set`.",
        "avoidNode": "Whether the retry prefers any other node than those on which the scenario has failed.",
    },
    "When": {
        "cause": "The failure's cause, or a list of causes.",
        "exitCode": "The container's exit code, or a list of codes.",
        "scenario": "A glob for the scenario's name, or a list of globs.",
        "container": "The container that failed, or a list of containers.",
        "attempt": "The number of the attempt that failed, or a list of numbers.",
        "retries": "How often the scenario has been retried in this run, or a list of counts.",
        "log": "A regular expression for the last 500 lines, and 64 KiB at most, of the failed container's log. "
        "A log that cannot be read does not match.",
    },
    "Grow": {
        "path": "Where the entry holds the amount: a quantity, a number, or JVM flags in a list or a string.",
        "max": "The largest amount. Once every step of a rule is there, the failure is held.",
        "factor": "What to multiply it by.",
        "flags": "The JVM flags to grow, such as `-Xmx`.",
        "default": "Where to start if the workload had no such amount.",
    },
    "ForgeConfig": {
        "type": "`github`, `gitlab`, `gitea` or `forgejo`. It is not needed for github.com or gitlab.com.",
        "url": "The forge's address, if it has another port or a sub-path. Its host must be the remote's.",
        "labels": "Labels for each pull request.",
        "reviewers": "User names. GitHub and Gitea also take `org/team`.",
        "draft": "Whether pull requests are opened as drafts.",
        "autoMerge": "Whether a pull request merges by itself once its required checks pass.",
    },
    "Templates": {
        "commit": "A Jinja file for a retry's commit message. Its first line is also the pull request's title.",
        "body": "A Jinja file for a retry's pull request.",
    },
    "Notify": {"events": "Any of `needs-person`, `review`, `finished` and `retried`."},
    "Operator": {
        "name": "Its name in the report.",
        "namespace": "Where its pods run.",
        "selector": "A label selector for them.",
    },
}
