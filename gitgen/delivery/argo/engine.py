"""Argo CD as an Engine."""

from gitgen.core.errors import UsageError
from gitgen.core.model import Identity, Sync
from gitgen.core.paths import dig
from gitgen.delivery.argo import hazards, retry, sources, values
from gitgen.delivery.manifests import items, mapping, name_of, namespace_of
from gitgen.delivery.model import Applier, Checkout, Deployment, Document, Draft, Finding, Layout
from gitgen.delivery.site import Site
from gitgen.system.tree import Files


class Argo:
    name = "argo"
    kind = "Application"
    group = sources.GROUP

    def appliers(self, checkout: Checkout, root: str) -> list[Applier]:
        return sources.appliers(checkout, root)

    def read(self, site: Site, manifest: Document, file: str) -> Deployment:
        source, name, applier = sources.helm_source(site, manifest, file), name_of(manifest), site.overlay.applier
        helm = mapping(source, "helm")
        target = dig(manifest, "spec", "destination", "namespace") or site.config.namespace
        if not target:
            raise UsageError(f'{file}: "{name}" has no destination.namespace; set it, or `namespace` in gitgen.yaml')
        home = (
            namespace_of(manifest)
            or (applier and dig(applier.document, "spec", "destination", "namespace"))
            or "argocd"
        )
        chart = sources.chart_of(site, source, file)
        layers = values.read(site, manifest, source, chart, file, values.environment(name, str(target), source))
        flags = [f"--api-versions={version}" for version in items(helm, "apiVersions")]
        flags += [f"--kube-version={helm['kubeVersion']}"] if helm.get("kubeVersion") else []
        flags += [f"--namespace={helm['namespace']}"] if helm.get("namespace") else []
        portable = values.without_variables(layers)
        return Deployment(
            Identity("argo", name, str(home), str(helm.get("releaseName") or name), str(target)),
            file,
            manifest,
            chart,
            values=portable,
            start=portable,
            resolved=layers.merged,
            helm_flags=tuple(flags),
            check_schema=not helm.get("skipSchemaValidation"),
            paused=None if hazards.automated(manifest) else "no automated sync",
            follows_commits=layers.follows_commits,
        )

    def tracked_branch(self, site: Site, base: Deployment) -> str | None:
        revisions = (sources.revision_of(source) for source in sources.sources_of(base.manifest))
        return next((revision for revision in revisions if base.follows_commits and revision in site.branches), None)

    def layout(self, folder: str, name: str) -> Layout:
        return retry.layout(folder, name)

    def retry_files(self, site: Site, base: Deployment, draft: Draft) -> tuple[Identity, Files]:
        return retry.files(site, base, draft)

    def records_only(self, folder: str) -> Files:
        return {}

    def pickup(self, site: Site, layout: Layout) -> list[Finding]:
        return list(hazards.pickup(site, layout))

    def disturbances(self, site: Site, deployment: Deployment, sync: Sync | None) -> list[Finding]:
        return list(hazards.disturbances(site, deployment, sync))

    def revives(self, site: Site, deployment: Deployment) -> bool:
        return hazards.syncs_on_any_commit(site, deployment)

    def hazards(self, site: Site, deployment: Deployment) -> list[Finding]:
        return list(hazards.hazards(site, deployment))

    def cautions(self, site: Site, deployment: Deployment) -> list[Finding]:
        return list(hazards.cautions(site, deployment))
