"""The words for a relation that a retry lacks, and for the way out."""

from gitgen.core.text import some
from gitgen.manifests import objects
from gitgen.manifests.relations.breaks import Break, Flaw
from gitgen.system.yaml_write import Flow, dump

_NO_WRAPPING = 1000
_PROBLEMS = {
    Flaw.ABSENT: "{subject} names {detail}, which would not exist; what failed had {other}",
    Flaw.NO_KEY: '{subject} asks {other} for the key "{detail}", which it does not have',
    Flaw.RENAMED: "{subject} names the base's {other}, and the retry's is {detail}",
    Flaw.NOT_SELECTED: "{other} selects the pods that failed, and would not select those of {subject}",
    Flaw.NOT_A_PEER: "{other} lets the pods that failed through, and would not do so for {subject}",
    Flaw.NOT_GRANTED: "{other} grants a role to the account that failed, and nothing would grant it to {detail}",
    Flaw.NO_PODS: "{subject} would select no pod, where the base's selects those of {other}",
    Flaw.MAYBE_ABSENT: "{subject} names {detail}, which the retry leaves out; if it needs that, use scenarios.together",
    Flaw.BORROWED: "{subject} leads only to {other}, which is no part of the retry",
    Flaw.OTHER_ACCOUNT: "the retry runs as its own account, {detail}, and lacks any grant that the base's has from "
    "outside this overlay, such as a cloud identity",
    Flaw.UNSEEN: "{subject} names {detail}, which follows the release's name and is in no render",
    Flaw.UNMATCHED: "nothing shows which object of the base {subject} stands for",
}
_FOR_A_FIXED_NAME = "Between runs, put the release's name in the name of that object in the chart."
_REMEDIES = {
    Flaw.ABSENT: "Use retryValues in gitgen.yaml to have the retry make it, or to name the base's.",
    Flaw.NO_KEY: "Between runs, give that key a fixed name in the chart. Until then, if the chart can use an object "
    "that you make, name one in retryValues.",
    Flaw.RENAMED: "Between runs, put the release's name in that Job's name, so that a retry need not rename it.",
}
FOR_A_HOOK = (
    "A retry by workload runs no Helm hooks. "
    "Pick by values, or have the retry use the base's objects with retryValues in gitgen.yaml."
)
FOR_ANOTHER_SCENARIOS = (
    "Only another scenario makes that object. Have the two run again as one, with `together` under `scenarios` in "
    "gitgen.yaml. Or, between runs, have the chart make it whichever scenarios run."
)
FOR_AN_OUTSIDER = (
    "That object is no part of the chart. Add one like it for the retry, or have it cover every release; "
    "or give the retry the base's names with retryValues in gitgen.yaml."
)


def problem(broken: Break) -> str:
    """What is wrong, as a sentence without its full stop."""
    other = objects.title(broken.other) if broken.other else ""
    if broken.servers:
        other = some([objects.title(server) for server in broken.servers])
    return _PROBLEMS[broken.flaw].format(subject=objects.title(broken.subject), other=other, detail=broken.detail)


def note(broken: Break) -> str:
    """What a reviewer should know of a break that is no reason to refuse."""
    if broken.flaw is Flaw.BORROWED:
        return f"{problem(broken)} and may end before it"
    return problem(broken)


def remedy(broken: Break) -> str:
    """The way out, where the other object is an ordinary part of the chart."""
    return _REMEDIES.get(broken.flaw, f"{_FOR_A_FIXED_NAME} If another scenario makes it, use scenarios.together.")


def together(scenario: str, partner: str) -> str:
    """The way out, where the other object is the workload of a scenario that the retry leaves out."""
    group = dump(Flow([Flow([scenario, partner])]), width=_NO_WRAPPING).strip()
    return f"Have the two run again as one, with `together: {group}` under `scenarios` in gitgen.yaml."
