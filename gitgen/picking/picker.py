"""What a retry keeps of its render, what it shares with the base, and which workloads it renames."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gitgen.core.errors import Refused, UsageError
from gitgen.core.model import Identity
from gitgen.core.naming import LABEL_LIMIT, short_hash
from gitgen.core.paths import children, dig, set_path
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.core.values import Values, merge
from gitgen.engines.ownership import Ownership, matching_objects
from gitgen.engines.release import Release
from gitgen.manifests import charts, collisions, objects, patches
from gitgen.manifests.documents import mapping, name_of
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.manifests.rendering import Renderer, RenderFailed

_HOOK_NOTES = ("helm.sh/hook", "argocd.argoproj.io/hook")
_SECRET_REFERENCES = ("secretKeyRef", "secretRef", "imagePullSecrets", "secret")


@dataclass(frozen=True)
class Picked:
    patches: tuple[Document, ...] = ()
    manifests: tuple[Document, ...] | None = None  # for an engine that cannot patch a render
    without_hooks: bool = False
    supporting: tuple[str, ...] = ()  # entries that make no workload, and that the chosen ones need
    left_out: tuple[str, ...] = ()  # objects of kinds that gitgen does not know


@dataclass(frozen=True, kw_only=True)
class Picker:
    release: Release
    renderer: Renderer
    identity: Identity  # the retry's
    attempt: int
    root: Values
    entries: Mapping[str, Any]
    idle: frozenset[str] = frozenset()
    chart: str | None = None

    def pick(self) -> Picked:
        if self.release.spec.by_workload:
            return self._by_workload()
        try:
            shared = self._shared(self._objects(self._trial)) if self.release.engine.patches_renders else []
            return Picked(tuple(patches.leaving_out(shared)), supporting=self._supporting)
        except RenderFailed:  # the proof meets this too, and explains it
            return Picked()

    def as_rendered(self, picked: Picked) -> ResolvedRelease:
        """The retry, for a trial that writes no files."""
        kept = patches.keeping_only(picked.manifests) if picked.manifests else []
        step = {"kustomize": {"patches": [*kept, *picked.patches]}}
        flags = (*self._trial.helm_flags, *["--no-hooks"] * picked.without_hooks)
        steps = (*self._trial.post_renderers, *[step] * bool(picked.patches))
        return replace(self._trial, post_renderers=steps, helm_flags=flags)

    def _holding(self, supporting: list[str]) -> ResolvedRelease:
        release = self.release
        resolved = release.base_with(self.root, {**self.entries, **{n: release.entries[n] for n in supporting}})
        chart = replace(resolved.chart, revision=self.chart) if self.chart else resolved.chart
        return release.named(replace(resolved, chart=chart), self.identity)

    @cached_property
    def _trial(self) -> ResolvedRelease:
        return self._holding(list(self._supporting))

    def _objects(self, resolved: ResolvedRelease, *, whole: bool = True, again: bool = False) -> list[Document]:
        return self.renderer.start(self.release.built.checkout, resolved, whole=whole, again=again).result().objects

    def _key(self, item: Document) -> tuple[str, str, str, str]:
        return objects.key(item, self.identity.target_namespace)

    @cached_property
    def _taken(self) -> set[tuple[str, str, str, str]]:
        return set(map(self._key, self._objects(self.release.base, whole=False)))

    @cached_property
    def _supporting(self) -> tuple[str, ...]:
        kept = [name for name in self.release.entries if name in self.idle]
        for name in list(kept):
            rest = [other for other in kept if other != name]
            kept = kept if self._is_needed(self._holding(kept), self._holding(rest)) else rest
        return tuple(kept)

    def _is_needed(self, with_it: ResolvedRelease, without: ResolvedRelease) -> bool:
        more, ownership = self._objects(with_it), Ownership(self.release, self.renderer)
        try:
            fewer, before, after = self._objects(without), ownership.workloads(with_it), ownership.workloads(without)
        except RenderFailed:
            return True
        left, words = set(map(self._key, fewer)), objects.words(after)
        # What the base has under the same name is there already.
        lost = [item for item in more if self._key(item) not in left and self._key(item) not in self._taken]
        services = [item for item in fewer if item["kind"] == "Service" and objects.mentions(words, item)]
        behind = collisions.RenderedRelease("", self.identity.target_namespace, lost)
        return (
            [item.get("spec") for item in before] != [item.get("spec") for item in after]
            or any(objects.mentions(words, item) for item in lost)
            or any(collisions.reaching(services, self.identity.target_namespace, behind))
        )

    def _same_as_the_bases(self, items: list[Document]) -> list[Document]:
        """Those whose content is the base's, apart from what follows the release's name or is random."""
        base = self.release.base

        def by_key(resolved: ResolvedRelease, again: bool = False) -> dict[Any, Document]:
            return {self._key(item): item for item in self._objects(resolved, again=again)}

        if not items:
            return []
        matches, theirs = by_key(self.release.named(self._trial, base.identity)), by_key(base)
        random = charts.RANDOM_FUNCTIONS.search(charts.get(self.release.built.checkout, base.chart).templates)
        again = by_key(base, again=True) if random else theirs
        keys = [self._key(item) for item in items]
        return [i for i, k in zip(items, keys, strict=True) if matches.get(k) == theirs[k] or theirs[k] != again.get(k)]

    def _shared(self, mine: list[Document]) -> list[Document]:
        workloads, namespace = objects.workloads(mine, self.release.config.known_kinds), self.identity.target_namespace
        others = [item for item in mine if not objects.workloads([item], self.release.config.known_kinds)]
        if not (others and self.release.may_render_any(others, self.identity.release_name)):
            return []
        both = [item for item in others if self._key(item) in self._taken]
        same = self._same_as_the_bases([item for item in both if not (objects.is_hook(item) and self._has_hooks)])
        # A Service that finds the jobs by their release would find only the base's.
        theirs = {self._key(item): item for item in self._objects(self.release.base)} if same else {}
        pods = collisions.RenderedRelease("", namespace, workloads)
        return [
            item
            for item in same
            if item["kind"] != "Service"
            or any(collisions.reaching([theirs[self._key(item)]], namespace, pods))
            or not any(collisions.reaching([item], namespace, pods))
        ]

    @property
    def _has_hooks(self) -> bool:
        """Helm runs a hook whatever a patch says."""
        return self.release.engine.installs_with_helm

    def _by_workload(self) -> Picked:
        release, mine = self.release, self._objects(self._trial)
        found = Ownership(release, self.renderer).of(self._trial)
        if lacking := [name for name in self.entries if name not in found]:
            raise Refused(
                f"with these values or this chart, Helm no longer renders {some(lacking)}.\n  Undo that change.",
                RefusalKind.WRONG_SCENARIOS,
            )
        chosen = {name: found[name][0] for name in self.entries}
        hooks = [item for item in mine if objects.is_hook(item) and self._has_hooks]
        # A second CronJob would run its jobs twice.
        left_out = {*map(id, (*objects.workloads(mine, release.config.known_kinds), *self._shared(mine)))}
        installed = filter(release.engine.installs, mine)
        own = [item for item in installed if id(item) not in left_out and item["kind"] != "CronJob"]
        words = objects.words([*chosen.values(), *(item for item in own if not objects.is_custom(item))])
        unneeded = [item for item in own if objects.is_custom(item) and not _serves(item, words)]
        own, left = [item for item in own if item not in unneeded], tuple(map(objects.title, unneeded))
        self._check_needs_no_hook([*chosen.values(), *own], hooks)
        each = [
            patches.for_workload(item, name, self._name(item), self._changes(name)) for name, item in chosen.items()
        ]
        if release.engine.patches_renders:
            # Whatever this render shows: a value that gitgen cannot see may switch a hook on.
            return Picked((*patches.keeping_only([*own, *chosen.values()]), *each), without_hooks=True, left_out=left)
        secrets = self._bases_secrets([item for item in own if item["kind"] == "Secret"])
        kept = [item for item in (*own, *chosen.values()) if item["kind"] != "Secret"]
        self._check_needs_no_encrypted_value(kept)
        return Picked(tuple(each), tuple(_plain(_referring_to(item, secrets)) for item in kept), left_out=left)

    def _check_needs_no_hook(self, kept: list[Document], hooks: list[Document]) -> None:
        words = objects.words([item.get("spec") for item in kept]) if hooks else set()
        own = (hook for hook in hooks if self._key(hook) not in self._taken and hook["kind"] not in ("Job", "Pod"))
        if needed := [objects.title(hook) for hook in own if objects.mentions(words, hook)]:
            raise Refused(
                f"a retry by workload runs no Helm hooks, and this one needs {some(needed)}.\n"
                "  Switch that hook off for retries, or name the base's object, with retryValues in gitgen.yaml.",
                RefusalKind.CANNOT_WRITE,
            )

    def _check_needs_no_encrypted_value(self, kept: list[Document]) -> None:
        """Refuse to commit a manifest that would hold a stand-in where the base has a decrypted value."""
        trial = self._trial
        if not trial.other_stand_ins:
            return
        again = self._objects(replace(trial, helm_values=merge(trial.helm_values, trial.other_stand_ins)))
        if affected := [objects.title(item) for item in kept if item not in again]:
            raise Refused(
                f"a retry by workload commits {some(affected)} as rendered, and that depends on an encrypted value.\n"
                "  Pick by values. Or, between runs, have the chart put the value in a Secret that its jobs name.",
                RefusalKind.ENCRYPTED,
            )

    def _name(self, item: Document) -> str:
        name, ending = name_of(item), f"-retry{self.attempt}"
        if self._key(item) not in self._taken:
            return name
        indexes = dig(item, "spec", "completions") if dig(item, "spec", "completionMode") == "Indexed" else None
        room = LABEL_LIMIT - len(ending) - (len(f"-{indexes}") if indexes else 0)
        return (name if len(name) <= room else f"{name[: room - 6].rstrip('-.')}-{short_hash(name, 5)}") + ending

    def _changes(self, name: str) -> list[patches.Operation]:
        steps = list(patches.operations(self.release.entries[name], self.entries[name]))
        for path in (step["path"] for step in steps):
            if not path.startswith(("/spec/", "/metadata/labels", "/metadata/annotations")):
                raise UsageError(
                    f'"{name}" is picked by workload, so its entry is its manifest, and "{path[1:].replace("/", ".")}" '
                    "is no field that a retry can change. Give a path such as "
                    "spec.template.spec.containers[0].image, or a value of the chart with a leading slash."
                )
        return steps

    def _bases_secrets(self, secrets: list[Document]) -> dict[str, str]:
        """A rendered Secret is never committed, so the retry uses the base's. These are its names for them."""
        matches = self._objects(self.release.named(self._trial, self.release.base.identity)) if secrets else []
        names = self.identity.release_name, self.release.base.identity.release_name
        theirs = {id(a): b for a, b in zip(secrets, matching_objects(secrets, matches, *names), strict=True) if b}
        usable = self._same_as_the_bases(
            [match for match in matches if match["kind"] == "Secret" and self._key(match) in self._taken]
        )
        if changed := [objects.title(item) for item in secrets if theirs.get(id(item)) not in usable]:
            raise Refused(
                f"the retry needs {some(changed)}, which differs from the base's, and gitgen commits no Secret.\n"
                "  Undo that change, or create the Secret yourself and name it in retryValues.",
                RefusalKind.CANNOT_WRITE,
            )
        return {name_of(item): name_of(theirs[id(item)]) for item in secrets}


def _serves(item: Document, words: set[str]) -> bool:
    """An object of an unknown kind may be a job itself, so it stays only if something shows that it is needed."""
    makes = {str(dig(item, "spec", *path)) for path in (("secretName",), ("target", "name"))}
    return objects.mentions(words, item) or bool(makes & words) or objects.selector_of(item) is not None


def _referring_to(data: Any, secrets: Mapping[str, str], under: str | int = "") -> Any:
    if isinstance(data, list):
        return [_referring_to(item, secrets, under) for item in data]
    if not isinstance(data, dict):
        return data
    return {
        key: secrets.get(value, value)
        if isinstance(value, str) and (key == "secretName" or (key == "name" and under in _SECRET_REFERENCES))
        else _referring_to(value, secrets, key)
        for key, value in children(data)
    }


def _plain(item: Document) -> Document:
    """An Application of hooks alone is never out of sync, and so would never start."""
    notes = {k: v for k, v in mapping(item, "metadata", "annotations").items() if not k.startswith(_HOOK_NOTES)}
    marked: Document = set_path(item, ("metadata", "annotations"), {**notes, patches.KEPT: "true"})
    return marked
