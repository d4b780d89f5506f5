"""What an engine does to one release and its retries, when git goes from one state to another."""

import posixpath
from collections.abc import Collection
from dataclasses import dataclass, field

from gitgen.core.errors import GitgenError
from gitgen.core.sides import Side, in_order, number_of
from gitgen.core.text import one_line, some
from gitgen.engines.protocol import Risk
from gitgen.engines.rollout import Action, Rollout
from gitgen.ledger.merges import Merge, last_change
from gitgen.ledger.repository import Repository
from gitgen.manifests import chart
from gitgen.merge.deployed import Attempt, Deployed
from gitgen.merge.model import Effect, EffectKind
from gitgen.merge.unseen import hidden_values_may_change
from gitgen.merge.workloads import Fates, all_of, fates_of


@dataclass
class Outcome:
    """What was found about the base, or about one retry."""

    name: str
    attempt: Side
    file: str
    effects: list[Effect] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # why the effects may not be all

    @property
    def may_touch_jobs(self) -> bool:
        return bool(self.effects or self.doubts)

    def add(self, fates: Fates, why: str) -> None:
        """Take in an effect for each kind of fate."""
        for kind in EffectKind:
            subjects = fates.by_kind.get(kind)
            if not subjects:
                continue
            effect = Effect(
                kind=kind,
                release=self.name,
                attempt=number_of(self.attempt),
                scenarios=tuple(subject.name for subject in subjects if subject.is_scenario),
                workloads=tuple(subject.name for subject in subjects if not subject.is_scenario),
                why=why,
                file=self.file,
            )
            self.effects.append(effect)


@dataclass(frozen=True)
class Comparison:
    """One release before and after a merge."""

    repo: Repository
    merge: Merge
    before: Deployed
    after: Deployed

    def outcomes(self, but: Collection[Side] = ()) -> list[Outcome]:
        """The outcome for the base and for each retry, but for those with these numbers."""
        numbers = {*self.before.attempts, *self.after.attempts}.difference(but)
        return [self.outcome(number) for number in sorted(numbers, key=in_order)]

    def outcome(self, number: Side) -> Outcome:
        """The outcome for an attempt that either state has."""
        old = self.before.attempts.get(number)
        new = self.after.attempts.get(number)
        resolved = (new or self.before.attempts[number]).resolved
        outcome = Outcome(resolved.identity.name, number, resolved.file)
        try:
            if old and new and old.key == new.key and self._is_still_applied:
                self._compare(old, new, outcome)
                return outcome
            if old:
                _remove(old, outcome)
            if new and self._is_still_applied:
                _add(new, outcome)
        except GitgenError as error:
            outcome.doubts.append(one_line(error.problem))
        return outcome

    @property
    def _is_still_applied(self) -> bool:
        return bool(self.after.built.overlay.applier or not self.before.built.overlay.applier)

    def _compare(self, old: Attempt, new: Attempt, outcome: Outcome) -> None:
        release = new.release
        moves_branch = self.merge.adds_a_commit and _follows_the_target(self.after)
        rollout = release.engine.rollout(old.in_git, new.in_git, moves_branch=moves_branch)
        outcome.notes += filter(None, [rollout.note])
        outcome.doubts += filter(None, [rollout.doubt, self._doubt_about_the_applier(rollout)])

        unseen = some(list(dict.fromkeys([*old.resolved.unseen, *new.resolved.unseen])))
        if rollout.action is Action.NOTHING:
            if not new.resolved.paused and hidden_values_may_change(old.in_git, new.in_git, self.merge):
                outcome.doubts.append(f"this may change values that gitgen cannot see: {unseen}")
            if moves_branch and release.risks(Risk.REVIVES_ON_COMMIT, of=new.resolved):
                outcome.notes.append("Any commit brings back a Job of it that was deleted or has expired")
            return

        fates = fates_of(old, new, rollout)
        outcome.add(fates, rollout.why)
        if unseen:
            outcome.doubts.append(f"the render could not see the values in {unseen}")
        if fates.spares_some and self._has_edits_since_its_version(old, rollout):
            outcome.doubts.append(
                "its chart was edited after its version was last set, so git does not show which state Flux deployed"
            )
        if not outcome.effects:
            outcome.notes.append(f"{rollout.why}. No workload changes, but one that was deleted is made again")

    def _doubt_about_the_applier(self, rollout: Rollout) -> str | None:
        """Why the two states of git may not be the two that the cluster gets."""
        old = self.before.built.overlay
        new = self.after.built.overlay
        if new.applier is None:
            return None if old.root == new.root else "git does not show what applies it, and that may change"
        if old.applier is None:
            return "this adds what applies it, and git does not show whether it already runs"
        if (old.applier.branch, old.applier.pinned) != (new.applier.branch, new.applier.pinned):
            return "this changes the revision that it is applied from"
        if rollout.action is not Action.NOTHING and (new.applier.pinned or not _follows_the_target(self.after)):
            return f"it is applied from {new.applier.pinned or new.applier.branch}, and not from this branch"
        return None

    def _has_edits_since_its_version(self, old: Attempt, rollout: Rollout) -> bool:
        """Whether an upgrade may start from an older chart than the branch holds, since only a version deploys one."""
        source = old.resolved.chart
        if rollout.action is not Action.UPGRADE or rollout.version_suffix or not source.in_this_commit:
            return False
        file = posixpath.join(source.name, "Chart.yaml")
        versioned = last_change(self.repo, self.merge.commit, file, of_lines="^version:")
        if versioned is None:
            return False
        then = chart.from_folder(self.repo.tree(versioned), source.name)
        return then.digest != chart.from_folder(self.merge.before, source.name).digest


def _follows_the_target(deployed: Deployed) -> bool:
    """Whether the release is applied from the branch that is merged into, as far as git says."""
    built = deployed.built
    return not built.branches.isdisjoint(built.checkout.branches | built.checkout.possible_branches)


def _remove(old: Attempt, outcome: Outcome) -> None:
    name = old.resolved.identity.name
    if reason := old.release.engine.outlives_removal(old.in_git):
        outcome.notes.append(f'Git no longer deploys "{name}", and its jobs go on, since {reason}')
    else:
        outcome.add(all_of(old, EffectKind.STOPS), f'git no longer deploys "{name}"')


def _add(new: Attempt, outcome: Outcome) -> None:
    if new.resolved.paused:
        outcome.notes.append(f"It is new, and starts nothing yet ({new.resolved.paused})")
        return
    outcome.add(all_of(new, EffectKind.ADDS), "the branch does not deploy it yet")
    if new.resolved.unseen:
        outcome.doubts.append(f"the render could not see the values in {some(new.resolved.unseen)}")
