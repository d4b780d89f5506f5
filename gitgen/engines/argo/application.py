"""Typed views of an Application and its sources."""

import re
from dataclasses import dataclass

from gitgen.core.paths import dig
from gitgen.manifests.directory import Directory
from gitgen.manifests.documents import items, mapping
from gitgen.manifests.model import Document

GROUP = "argoproj.io"
KIND = "Application"
GENERATOR_KIND = "ApplicationSet"
HOME_NAMESPACE = "argocd"
PATHS_ANNOTATION = "argocd.argoproj.io/manifest-generate-paths"
# A folder of rendered objects has no Helm settings, so this says under which release name they were rendered.
RENDERED_AS_ANNOTATION = "gitgen/rendered-as"
_NO_BRANCH = re.compile(
    r"""
      [0-9a-f]{7,64}         # a commit
    | sha256:[0-9a-f]+       # an OCI digest
    | v?\d+(\.[\dx*]+)+.*    # a version, or a range such as 1.x
    | refs/tags/.*
    | .*[*<>~^].*            # any other range
    """,
    re.VERBOSE,
)


def _text_or_none(value: object) -> str | None:
    return str(value) if value else None


@dataclass(frozen=True)
class AppSource:
    """An Application's `source`, or one of its `sources`."""

    document: Document

    @property
    def url(self) -> str:
        return str(self.document.get("repoURL"))

    @property
    def path(self) -> str | None:
        return _text_or_none(self.document.get("path"))

    @property
    def chart(self) -> str | None:
        return _text_or_none(self.document.get("chart"))

    @property
    def ref(self) -> str | None:
        """The name by which other sources read its files, as in `$values/...`."""
        return _text_or_none(self.document.get("ref"))

    @property
    def revision(self) -> str:
        return str(self.document.get("targetRevision") or "HEAD").removeprefix("refs/heads/")

    @property
    def is_pinned(self) -> bool:
        """Whether its revision looks like something other than a branch."""
        return bool(_NO_BRANCH.fullmatch(self.revision))

    @property
    def is_packaged(self) -> bool:
        """Whether it comes from a Helm or OCI repository, and not from git."""
        return bool(self.chart) or self.url.startswith("oci://")

    @property
    def repository(self) -> Document:
        """The keys that say which repository it reads, and at which revision."""
        return {key: self.document[key] for key in ("repoURL", "targetRevision") if key in self.document}

    @property
    def helm(self) -> Document:
        return mapping(self.document, "helm")

    @property
    def value_paths(self) -> list[str]:
        """Its `valueFiles`, and the paths of its `fileParameters`."""
        parameter_paths = [dig(parameter, "path") for parameter in items(self.helm, "fileParameters")]
        return [str(path) for path in (*items(self.helm, "valueFiles"), *parameter_paths)]

    @property
    def directory(self) -> Directory:
        settings = mapping(self.document, "directory")
        return Directory(
            recurse=bool(settings.get("recurse")),
            include=_text_or_none(settings.get("include")),
            exclude=_text_or_none(settings.get("exclude")),
        )

    @property
    def kustomize(self) -> Document:
        return mapping(self.document, "kustomize")


@dataclass(frozen=True)
class Application:
    """The settings of an Application's manifest, with Argo CD's defaults."""

    document: Document

    @property
    def spec(self) -> Document:
        return mapping(self.document, "spec")

    @property
    def project(self) -> str:
        return str(self.spec.get("project") or "default")

    @property
    def destination_namespace(self) -> str | None:
        return _text_or_none(dig(self.spec, "destination", "namespace"))

    @property
    def has_source_list(self) -> bool:
        return bool(items(self.spec, "sources"))

    @property
    def sources(self) -> list[AppSource]:
        written = items(self.spec, "sources") or [self.spec.get("source")]
        return [AppSource(source) for source in written if isinstance(source, dict)]

    @property
    def _automation(self) -> object:
        return dig(self.spec, "syncPolicy", "automated")

    @property
    def automated(self) -> bool:
        return self._automation is not None and dig(self._automation, "enabled") is not False

    @property
    def self_heals(self) -> bool:
        return self.automated and bool(dig(self._automation, "selfHeal"))

    @property
    def automates_without_pruning(self) -> bool:
        return self._automation is not None and not dig(self._automation, "prune")

    @property
    def sync_options(self) -> list[str]:
        return [str(option) for option in items(self.spec, "syncPolicy", "syncOptions")]

    def options_for(self, item: Document) -> set[str]:
        """The sync options that hold for an object: the Application's, and its own."""
        own = str(dig(item, "metadata", "annotations", "argocd.argoproj.io/sync-options") or "")
        return {*self.sync_options, *(option.strip() for option in own.split(","))}

    @property
    def repeats_a_failed_sync(self) -> bool:
        """Whether it tries again by itself. With no `retry` at all, an automated sync does so five times."""
        retry = dig(self.spec, "syncPolicy", "retry")
        return self.automated and (retry is None or bool(dig(retry, "limit")))

    @property
    def ignored_differences(self) -> list[Document]:
        return [rule for rule in items(self.spec, "ignoreDifferences") if isinstance(rule, dict)]

    @property
    def watched_paths(self) -> list[str]:
        """The paths in its annotation. If there are any, a commit that touches none of them is no new revision."""
        text = str(dig(self.document, "metadata", "annotations", PATHS_ANNOTATION) or "")
        return [path.strip() for path in text.split(";") if path.strip()]

    @property
    def other_cluster(self) -> str | None:
        """The name or address of its destination, unless that is Argo CD's own cluster."""
        cluster = dig(self.spec, "destination", "name") or dig(self.spec, "destination", "server")
        if cluster in (None, "in-cluster") or "kubernetes.default" in str(cluster):
            return None
        return str(cluster)
