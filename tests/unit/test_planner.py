"""Judging and planning as functions, over random histories."""

import random
from datetime import timedelta

import pytest

from gitgen.core.attribution import by_attempt
from gitgen.core.judge import judge
from gitgen.core.model import Cause, Identity, Observation, Outcome, State, Times, Workload
from gitgen.core.policy import Planner
from gitgen.core.quantities import parse_quantity
from gitgen.core.records import Base, CancelRecord, Retried, RetryRecord
from gitgen.core.release_records import Attempt, ReleaseRecords
from gitgen.core.request import Request
from gitgen.core.rewrites import Rewriter
from gitgen.core.rules import Grow, Policy, Rule, When
from gitgen.core.runs import current_run
from gitgen.core.verdicts import compact
from tests.support import samples


def identity(name):
    return Identity("flux", name, "stress", name, "stress")


@pytest.mark.parametrize("seed", range(150))
def test_over_any_history_the_planner_keeps_its_promises_and_ends(seed):
    rng, names = random.Random(seed), list("abcde")
    rules = (Rule(When(cause=Cause.OOM), grow=(Grow("memory", "4Gi", rng.choice([1.5, 2, 3])),)),)
    policy = Policy(max_retries=rng.randint(0, 4), max_disruptions=rng.randint(0, 3), rules=rules)
    values = {name: {"name": name, "memory": "1Gi"} for name in names}
    truth = {(name, 0): "running" for name in names}  # what really became of each attempt
    attempts, events, cancelled, charged = [], [], set(), {name: [] for name in names}
    endings = ["passed", "error", "oom", "oom", "disrupted", "pod-gone", "cancelled", "deleted"]

    def workload(name, number, fate):
        state = State(fate) if fate in ("running", "passed", "cancelled") else State.FAILED
        outcome = Outcome(state, fate, Cause(fate) if state is State.FAILED else None)
        marks = (f"attempt{number}",)
        return Workload(
            kind="Job",
            name=name,
            namespace="stress",
            uids=(f"{name}{number}",),
            labels={"scenario": name},
            marks=marks,
            outcome=outcome,
            times=Times(),
            created=samples.EPOCH,
            active=state is State.RUNNING,
        )

    for _ in range(300):
        for key, fate in truth.items():
            if rng.random() < 0.4:
                expired = "deleted" if rng.random() < 0.05 else fate
                truth[key] = {"unapplied": "running", "running": rng.choice(endings)}.get(fate, expired)
        seen = Observation(
            samples.EPOCH,
            tuple(workload(*key, fate) for key, fate in truth.items() if fate not in ("unapplied", "deleted")),
            {},
        )
        marks = {f"attempt{n}": n for n in range(len(attempts) + 1)}
        workloads = by_attempt(seen.workloads, marks, lambda _, workload: workload.labels["scenario"])
        run = current_run(workloads.get(0, ()), ReleaseRecords(tuple(attempts), tuple(events)))
        judgement = judge(names, run, workloads, seen, timedelta(hours=1), "soak")
        heading = {
            "release": "soak",
            "environment": "lab",
            "run": judgement.run.id,
            "base_workloads": judgement.run.uids,
        }
        if rng.random() < 0.05:
            cancelled.add(name := rng.choice(names))
            events.append(
                CancelRecord(**heading, after_attempt=len(attempts), scenarios=(name,), reason="x", verdicts={})
            )
            continue
        decisions = Planner(
            release="soak",
            policy=policy,
            groups=[],
            judgement=judgement,
            now=samples.EPOCH,
            declined={},
            rewriter=Rewriter(entries=values, name_key="name", logs={}, run_script=None),
        ).plan(Request())
        chosen, number = [d for d in decisions if d.retry], len(attempts) + 1
        for decision in chosen:
            name = decision.verdict.name
            fates = [fate for key, fate in truth.items() if key[0] == name]
            assert fates[-1] in ("error", "oom", "disrupted")
            assert name not in cancelled
            assert not {"running", "unapplied"} & set(fates)
            charged[name].append(fates[-1] == "disrupted")
            assert charged[name].count(False) <= policy.max_retries
            assert charged[name].count(True) <= policy.max_disruptions
            old, new = (parse_quantity(entry["memory"]) for entry in (values[name], decision.entry))
            assert old < new <= parse_quantity("4Gi") if fates[-1] == "oom" else new == old
            values[name], truth[name, number] = decision.entry, "unapplied"
        if chosen:
            retried = tuple(
                Retried(d.verdict.name, d.verdict.attempt, State.FAILED, d.verdict.outcome.cause) for d in chosen
            )
            others = compact(d.verdict for d in decisions if not d.retry)
            about = {"name": f"soak-retry{number}", "attempt": number, "deployed_as": identity(f"soak-retry{number}")}
            record = RetryRecord(
                **heading, **about, base=Base("", ""), scenarios=retried, rendered=True, values_blob="", others=others
            )
            attempts.append(Attempt(record, "", frozenset(r.name for r in retried), deployed=True))
        elif not {"running", "unapplied"} & set(truth.values()):
            return
    pytest.fail("it never ended")
