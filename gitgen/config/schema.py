"""The keys of gitgen.yaml. descriptions.py says what each means."""

import posixpath
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from gitgen.config.descriptions import DESCRIPTIONS
from gitgen.config.kinds import PRESETS, ApiKind, Kind, by_full_name, called
from gitgen.core.errors import UsageError
from gitgen.core.kinds import BUILT_IN_WORKLOADS
from gitgen.core.model import Frozen
from gitgen.core.naming import DEFAULT_RETRY_NAME
from gitgen.core.paths import get_path, parse_path
from gitgen.core.rules import Policy
from gitgen.core.scenarios import ScenarioSpec

Name = Annotated[str, Meta(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]
Text = Annotated[str, Meta(min_length=1)]


class ReleaseConfig(Frozen, frozen=True, forbid_unknown_fields=True):
    """One HelmRelease or Application whose failed scenarios gitgen retries."""

    manifest: Text
    name: str | None = None
    overlay: str | None = None
    namespace: Name | None = None
    scenarios: ScenarioSpec = ScenarioSpec()
    kinds: tuple[str | Kind, ...] | None = None
    retry_name: Text = DEFAULT_RETRY_NAME
    retry_values: dict[str, Any] | None = None
    ignore_differences: tuple[Text, ...] = ()
    copy_from_cluster: tuple[Text, ...] = ()
    pin_by_commit: bool = False
    run_path: str = "run"
    policy: Policy = Policy()

    def __post_init__(self) -> None:
        """Raise for what the types alone cannot rule out."""
        parse_path(self.run_path)
        for kind in self.kinds or ():
            if isinstance(kind, str) and kind not in BUILT_IN_WORKLOADS and not called(kind, PRESETS.values()):
                presets = ", ".join(preset.shown for preset in PRESETS.values())
                raise UsageError(f'no preset for the kind "{kind}"; use one of {presets}, or describe it')
        if get_path(self.retry_values, self.scenarios.at) is not None:
            raise UsageError(f"retryValues may not hold {self.scenarios.path}; change an entry with a rule or --set")

    @property
    def folder(self) -> str:
        """Where retries and records are written."""
        if self.overlay is not None:
            return self.overlay
        return posixpath.dirname(self.manifest)

    @property
    def known_kinds(self) -> dict[str, ApiKind]:
        """By full name, the presets and the kinds that this release describes itself."""
        return PRESETS | by_full_name(kind for kind in self.kinds or () if isinstance(kind, Kind))

    @property
    def listed_kinds(self) -> frozenset[str]:
        """The full names of the custom kinds under `kinds`."""
        listed: list[ApiKind] = []
        for kind in self.kinds or ():
            listed += [kind] if isinstance(kind, Kind) else called(kind, PRESETS.values())
        return frozenset(kind.full for kind in listed)


class ForgeConfig(Frozen, frozen=True, forbid_unknown_fields=True):
    """Where pull requests go, and their labels and reviewers."""

    type: Literal["github", "gitlab", "gitea", "forgejo"] | None = None
    url: str | None = None
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    draft: bool = False
    auto_merge: bool = False

    @property
    def merges_by_itself(self) -> bool:
        """Whether gitgen asks the forge to merge its pull requests."""
        return self.auto_merge and not self.draft


class Templates(Frozen, frozen=True, forbid_unknown_fields=True):
    """Jinja files that replace the wording of a retry's commit and pull request."""

    commit: str | None = None
    body: str | None = None


class Operator(Frozen, frozen=True, forbid_unknown_fields=True):
    """Pods, other than the jobs, whose CPU and memory `watch --record` samples."""

    name: Text
    namespace: Name
    selector: Text


Notice = Literal["needs-person", "review", "finished", "retried"]


class Notify(Frozen, frozen=True, forbid_unknown_fields=True):
    """What `watch` sends to the URLs in GITGEN_NOTIFY."""

    events: tuple[Notice, ...] = ("needs-person", "review", "finished")


class Config(Frozen, frozen=True, forbid_unknown_fields=True):
    """One cluster, and the releases that gitgen looks after in it."""

    version: Literal[1]
    releases: Annotated[tuple[ReleaseConfig, ...], Meta(min_length=1)]
    context: str | None = None
    engine_context: str | None = None
    branch: str | None = None
    policy: Policy = Policy()
    forge: ForgeConfig | None = None
    templates: Templates = Templates()
    operators: tuple[Operator, ...] = ()
    links: dict[Text, Annotated[str, Meta(pattern=r"^https?://")]] | None = None
    notify: Notify = Notify()


class Environment(Frozen, frozen=True):
    """A gitgen.yaml, with its paths made relative to the repository's root."""

    name: str
    file: str
    config: Config


def json_schema() -> dict[str, Any]:
    """The JSON Schema of gitgen.yaml, with a description for each key."""
    schema = msgspec.json.schema(Config)
    for section, descriptions in DESCRIPTIONS.items():
        properties = schema["$defs"][section]["properties"]
        for key, description in descriptions.items():
            properties[key]["description"] = description
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
