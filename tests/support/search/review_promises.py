"""What gitgen owes a reviewer, judged by what the reviewer really did."""

from dataclasses import dataclass, field

from tests.support.boxes import boxes_in


@dataclass
class Proposed:
    """What a retry's branch holds."""

    text: str  # of its values file
    entries: dict[str, dict]


@dataclass
class Work:
    """What people have put into one pull request."""

    commits: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    memory: dict[str, str] = field(default_factory=dict)  # by scenario


def check_work_is_kept(proposed, work):
    """Each value and comment that a person put on the branch is still there, as is each scenario that they set."""
    for scenario, memory in work.memory.items():
        assert proposed.entries.get(scenario, {}).get("memory") == memory, f"a person's value for {scenario} is lost"
    for comment in work.comments:
        assert comment in proposed.text, "a person's comment is lost"


def check_description(body, proposed, work, unticked_meanwhile):
    """It lists just what a merge would run, with the values that people set."""
    expected = {scenario: scenario not in unticked_meanwhile for scenario in proposed.entries}
    assert boxes_in(body) == expected, f"the description does not match the branch:\n{body}"
    for memory in work.memory.values():
        assert memory in body, f"the description lacks a value:\n{body}"


def check_stays_out(failures, declined):
    """No Job that is retried is one that a reviewer has unticked."""
    for job in failures:
        assert job not in declined, f"{job.scenario} was unticked, and is retried"
