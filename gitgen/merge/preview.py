"""The preview of a merge: its effects on each release, and which of them deserve a warning."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from gitgen.core.copy_records import CopyRecord, side_of
from gitgen.core.errors import GitgenError
from gitgen.core.records import RetryRecord, Unchecked
from gitgen.core.refusals import RefusalKind
from gitgen.core.sides import Side, number_of
from gitgen.core.text import one_line
from gitgen.ledger.merges import CannotMerge, Merge, between, last_change, merge_into
from gitgen.ledger.record_store import RecordStore
from gitgen.manifests.model import Finding
from gitgen.merge.comparison import Comparison, Outcome
from gitgen.merge.deployed import deployed_in
from gitgen.merge.intent import Intent, kinds_of_a_fresh_run
from gitgen.merge.model import Effect, EffectKind, Excuse, MergePreview
from gitgen.merge.pairing import Pair, Pairing, Unreadable
from gitgen.merge.unseen import reaches_no_base
from gitgen.system.tree import Tree
from gitgen.workspace.releases import RUNS_JUDGED
from gitgen.workspace.workspace import Workspace

Proved = Collection[tuple[str, str]]  # the retries that `verify` has proved again, by environment and name
_WHOLE_MERGE = "the merge"
_FOR_THE_BASE = "Merge it between runs: once the run has ended, record that with `gitgen finish`."
_FOR_A_RETRY = "Merge it once `gitgen finish` has removed that retry, or leave the retry as it is."
_FOR_A_DOUBT = "Mend that, or have a person check what the merge does."


def preview(workspace: Workspace, commit: str, tree: Tree, proved: Proved) -> list[MergePreview]:
    """Say what merging a working tree into the branch at this commit would do to each release."""
    try:
        merge = merge_into(workspace.repo, commit, tree)
    except CannotMerge as error:
        return [unchecked_merge(error.problem, warns=True)]
    previews = []
    for pair in Pairing(workspace, merge).pairs():
        if isinstance(pair, Pair):
            previews.append(_ReleasePreview(workspace, merge, pair, proved).make())
        else:
            previews.append(_of_unreadable(pair, warns=not reaches_no_base(merge)))
    return previews


def unchecked_merge(reason: str, *, warns: bool) -> MergePreview:
    """The preview of a merge about which nothing can be said."""
    return _of_unreadable(Unreadable(_WHOLE_MERGE, "", "", reason), warns=warns)


def _of_unreadable(unreadable: Unreadable, *, warns: bool) -> MergePreview:
    unchecked = _unchecked(unreadable.name, unreadable.reason)
    return MergePreview(
        name=unreadable.name,
        environment=unreadable.environment,
        not_checked=(unchecked,),
        warnings=(_about_doubt(unchecked, unreadable.file),) if warns else (),
    )


def _unchecked(name: str, reason: str) -> Unchecked:
    whose = "which jobs the merge restarts" if name == _WHOLE_MERGE else f'which jobs of "{name}" the merge restarts'
    return Unchecked(whose, reason)


def _about_doubt(unchecked: Unchecked, file: str) -> Finding:
    problem = f"gitgen cannot tell {unchecked.check}: {unchecked.reason.rstrip('.')}."
    return Finding(problem, _FOR_A_DOUBT, file, kind=RefusalKind.RESTARTS)


def _about_effect(effect: Effect) -> Finding:
    remedy = _FOR_THE_BASE if effect.attempt == 0 else _FOR_A_RETRY
    return Finding(f"{effect}.", remedy, effect.file, kind=RefusalKind.RESTARTS)


@dataclass(frozen=True)
class _ReleasePreview:
    """Weighs what the merge does to one release against what its records say is meant."""

    workspace: Workspace
    merge: Merge
    pair: Pair
    proved: Proved

    def make(self) -> MergePreview:
        name = self.pair.after.name
        environment = self.pair.after.target.environment.name
        try:
            return self._make(name, environment)
        except GitgenError as error:  # a record cannot be read
            manifest = self.pair.after.target.config.manifest
            return _of_unreadable(Unreadable(name, environment, manifest, one_line(error.problem)), warns=True)

    def _make(self, name: str, environment: str) -> MergePreview:
        effects = [self._effect_of_new(record) for record in self._proved_retries]
        notes = []
        not_checked = []
        warnings = []
        for outcome in self._outcomes():
            own_effects = [replace(effect, excuse=self._excuse(effect, outcome)) for effect in outcome.effects]
            unchecked = [_unchecked(outcome.name, doubt) for doubt in outcome.doubts]
            effects += own_effects
            not_checked += unchecked
            notes += [f"{outcome.name}: {note}." for note in outcome.notes]
            warnings += [_about_effect(effect) for effect in own_effects if effect.excuse is None]
            if unchecked and not self._excuses_doubts(outcome):
                warnings += [_about_doubt(doubt, outcome.file) for doubt in unchecked]
        return MergePreview(
            name=name,
            environment=environment,
            effects=tuple(effects),
            notes=tuple(notes),
            not_checked=tuple(not_checked),
            warnings=tuple(warnings),
        )

    def _outcomes(self) -> Iterator[Outcome]:
        before = self.pair.before
        after = self.pair.after
        if self._is_generated:
            doubt = f"git does not hold it, since an {after.definition.engine.generator_kind} makes it"
            yield Outcome(after.name, 0, after.target.config.manifest, doubts=[doubt])
        comparison = Comparison(self.workspace.repo, self.merge, before, after)
        # The proof has rendered those already.
        yield from comparison.outcomes(but=[side_of(record) for record in self._proved_retries])

    @property
    def _is_generated(self) -> bool:
        return self.pair.before.definition.is_generator or self.pair.after.definition.is_generator

    @cached_property
    def _intent(self) -> Intent:
        repo = self.workspace.repo
        commit = self.merge.commit
        before = self.workspace.releases.records(self.pair.before.target.config.folder, commit, RUNS_JUDGED)
        after = RecordStore(repo, commit, self.merge.after, self.pair.after.target.config.folder, RUNS_JUDGED)
        return Intent(self.pair.after.name, before, after)

    @cached_property
    def _proved_retries(self) -> list[RetryRecord]:
        """The retries that the pull request brings, and whose proof has just been run."""
        new_numbers = self.pair.after.attempts.keys() - self.pair.before.attempts.keys() - {0}
        if not new_numbers:
            return []
        environment = self.pair.after.target.environment.name
        records = [record for record in self._intent.new_retries if side_of(record) in new_numbers]
        return [record for record in records if (environment, record.name) in self.proved]

    def _effect_of_new(self, record: RetryRecord) -> Effect:
        return Effect(
            kind=EffectKind.ADDS,
            release=record.deployed_as.name,
            attempt=number_of(side_of(record)),
            scenarios=tuple(scenario.name for scenario in record.scenarios),
            workloads=record.helpers,
            why="it is a new trial" if isinstance(record, CopyRecord) else "it is a new retry",
            file=self.pair.after.attempts[side_of(record)].resolved.file,
            excuse=Excuse.RETRY,
        )

    def _excuse(self, effect: Effect, outcome: Outcome) -> Excuse | None:
        if outcome.attempt:
            return Excuse.FINISH if self._is_removed_by_finish(outcome.attempt) else None
        if self._intent.starts and effect.kind in kinds_of_a_fresh_run(outcome.effects):
            return Excuse.START
        return Excuse.FINISHED if self._is_between_runs else None

    def _excuses_doubts(self, outcome: Outcome) -> bool:
        if outcome.attempt:
            return self._is_removed_by_finish(outcome.attempt)
        if self._is_generated and reaches_no_base(self.merge):
            return True
        return self._intent.starts or self._is_between_runs

    def _is_removed_by_finish(self, attempt: Side) -> bool:
        return attempt not in self.pair.after.attempts and self._intent.finishes(attempt)

    @cached_property
    def _is_between_runs(self) -> bool:
        """Whether the branch says that the run is over, and no commit since can have begun another."""
        repo = self.workspace.repo
        record = self._intent.final_record
        finished = last_change(repo, self.merge.commit, record) if record else None
        if finished is None or repo.shallow:
            return False
        since = between(repo, finished, self.merge.commit)
        now = self.pair.before
        if self._is_generated:
            return reaches_no_base(since)
        try:
            checkout = self.workspace.releases.checkout(now.target.environment, since.before)
            then = deployed_in(checkout, now.target, now.definition)
        except GitgenError:
            return False
        return 0 in now.attempts and not Comparison(repo, since, then, now).outcome(0).may_touch_jobs
