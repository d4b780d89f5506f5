"""A typed view of a HelmRelease."""

from dataclasses import dataclass
from typing import Any

from gitgen.core.paths import dig
from gitgen.core.values import Values
from gitgen.manifests.documents import items, mapping, name_of
from gitgen.manifests.model import Document

GROUP = "helm.toolkit.fluxcd.io"
KIND = "HelmRelease"
HOME_NAMESPACE = "flux-system"


@dataclass(frozen=True)
class Action:
    """The `install` or `upgrade` section."""

    name: str
    settings: Document

    @property
    def waits_for_jobs(self) -> bool:
        """Whether Flux fails the release if its Jobs outlast the timeout."""
        return not (self.settings.get("disableWait") or self.settings.get("disableWaitForJobs"))

    @property
    def takes_ownership(self) -> bool:
        """Whether it would adopt an object that another release owns."""
        return not self.settings.get("disableTakeOwnership")

    @property
    def remediates(self) -> bool:
        """Whether Flux uninstalls or rolls back the release after a failure."""
        remediation = mapping(self.settings, "remediation")
        return bool(remediation.get("retries") or remediation.get("remediateLastFailure"))

    @property
    def retries_on_failure(self) -> bool:
        return bool(dig(self.settings, "strategy", "name") == "RetryOnFailure")


@dataclass(frozen=True)
class HelmRelease:
    """The settings of a HelmRelease's manifest, with Flux's defaults."""

    document: Document

    @property
    def name(self) -> str:
        return name_of(self.document)

    @property
    def spec(self) -> Document:
        return mapping(self.document, "spec")

    @property
    def target_namespace(self) -> str | None:
        namespace = self.spec.get("targetNamespace")
        return str(namespace) if namespace else None

    @property
    def release_name(self) -> str:
        """The name of its Helm release, before Flux shortens it."""
        if name := self.spec.get("releaseName"):
            return str(name)
        if self.target_namespace:
            return f"{self.target_namespace}-{self.name}"
        return self.name

    @property
    def chart_template(self) -> Document:
        """The chart's spec, where the release gives that inline and not by `chartRef`."""
        return mapping(self.spec, "chart", "spec")

    @property
    def chart_ref(self) -> Document:
        return mapping(self.spec, "chartRef")

    @property
    def values(self) -> Values:
        return mapping(self.spec, "values")

    @property
    def values_from(self) -> list[Document]:
        return [entry for entry in items(self.spec, "valuesFrom") if isinstance(entry, dict)]

    @property
    def post_renderers(self) -> tuple[Document, ...]:
        return tuple(items(self.spec, "postRenderers"))

    @property
    def common_metadata(self) -> Document:
        return mapping(self.spec, "commonMetadata")

    @property
    def other_dependencies(self) -> list[Any]:
        """The items of `dependsOn` that do not name this release."""
        return [item for item in items(self.spec, "dependsOn") if dig(item, "name") != self.name]

    @property
    def actions(self) -> list[Action]:
        return [Action(name, mapping(self.spec, name)) for name in ("install", "upgrade")]

    @property
    def suspended(self) -> bool:
        return bool(self.spec.get("suspend"))

    @property
    def corrects_drift(self) -> bool:
        return bool(dig(self.spec, "driftDetection", "mode") == "enabled")

    @property
    def skips_schema(self) -> bool:
        return bool(dig(self.spec, "install", "disableSchemaValidation"))

    @property
    def skips_hooks(self) -> bool:
        return bool(dig(self.spec, "install", "disableHooks"))

    @property
    def skips_delete_hooks(self) -> bool:
        return bool(dig(self.spec, "uninstall", "disableHooks"))

    @property
    def can_refuse_ownership(self) -> bool:
        """Whether its API version has `disableTakeOwnership`."""
        return str(self.document.get("apiVersion")).endswith("/v2")
