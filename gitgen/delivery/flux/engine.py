"""Flux as an Engine."""

from gitgen.core.errors import UsageError
from gitgen.core.model import Identity, Sync
from gitgen.core.naming import HELM_NAME_LIMIT, short_hash
from gitgen.core.paths import dig
from gitgen.delivery import kustomizations
from gitgen.delivery.flux import hazards, retry, sources, values
from gitgen.delivery.flux.substitution import Variables, escape, switched_off, unquoted
from gitgen.delivery.manifests import items, mapping, name_of, namespace_of, without
from gitgen.delivery.model import Applier, Checkout, Deployment, Document, Draft, Finding, Layout
from gitgen.delivery.site import Site
from gitgen.system.tree import Files
from gitgen.system.yaml_write import dump


def _identity(site: Site, manifest: Document, file: str) -> Identity:
    name, namespace = name_of(manifest), namespace_of(manifest) or site.config.namespace
    target = dig(manifest, "spec", "targetNamespace")
    release = str(dig(manifest, "spec", "releaseName") or (f"{target}-{name}" if target else name))
    if (
        namespace is None
        or "${" in f"{name}{release}"
        or ("${" in f"{namespace}{target}" and not site.config.namespace)
    ):
        raise UsageError(
            f'{file}: git does not say in which namespace, or under which name, "{name}" runs. '
            "Set `namespace` in gitgen.yaml, or commit the Kustomization and the variables that decide it."
        )
    if len(release) > HELM_NAME_LIMIT:
        release = f"{release[:40]}-{short_hash(release, 12)}"
    namespace, target = (site.config.namespace if "${" in str(n) else n for n in (namespace, target or namespace))
    return Identity("flux", name, str(namespace), release, str(target))


class Flux:
    name = "flux"
    kind = "HelmRelease"
    group = "helm.toolkit.fluxcd.io"

    def appliers(self, checkout: Checkout, root: str) -> list[Applier]:
        return sources.appliers(checkout, root)

    def read(self, site: Site, manifest: Document, file: str) -> Deployment:
        variables = Variables.of(site)
        bare = {**manifest, "spec": without(mapping(manifest, "spec"), "values")}
        filled = bare if switched_off(manifest) else variables.fill(unquoted(bare))
        identity = _identity(site, filled, file)
        chart = sources.origin(site, filled, identity.namespace, file).chart
        layers = values.read(site, manifest, identity.namespace, chart, variables)
        resolve = variables.fill if layers.substituted else Variables(None).fill
        top = layers.stack[layers.top]
        unseen = tuple(str(layer) for layer in layers.stack if isinstance(layer, values.Reference))
        resolved = layers.with_placeholders(resolve(layers.merged), site.config.scenarios.at)
        unseen += ("postBuild variables",) if layers.substituted and variables.lacks(layers.merged) else ()
        # A schema may require what only a Secret holds.
        unchecked = unseen or dig(filled, "spec", "install", "disableSchemaValidation")
        return Deployment(
            identity,
            file,
            manifest,
            chart,
            values=layers.merged,
            start=top if isinstance(top, dict) else {},
            resolved=resolved,
            resolve=resolve,
            literal=escape if layers.escapes else Variables(None).fill,
            check_schema=not unchecked,
            post_renderers=tuple(items(filled, "spec", "postRenderers")),
            paused="suspend: true" if dig(filled, "spec", "suspend") else None,
            unseen=unseen,
        )

    def tracked_branch(self, site: Site, base: Deployment) -> str | None:
        origin = sources.origin(site, base.manifest, base.identity.namespace, base.file)
        return origin.branch if origin.follows_commits else None

    def layout(self, folder: str, name: str) -> Layout:
        return retry.layout(folder, name)

    def retry_files(self, site: Site, base: Deployment, draft: Draft) -> tuple[Identity, Files]:
        return retry.files(site, base, draft)

    def records_only(self, folder: str) -> Files:
        comment = "This folder holds records only. Without this file, Flux would read them as manifests."
        return {f"{folder}/kustomization.yaml": dump({**kustomizations.HEADER, "resources": []}, comment).encode()}

    def pickup(self, site: Site, layout: Layout) -> list[Finding]:
        return list(hazards.pickup(site))

    def disturbances(self, site: Site, deployment: Deployment, sync: Sync | None) -> list[Finding]:
        return list(hazards.disturbances(site, deployment))

    def revives(self, site: Site, deployment: Deployment) -> bool:
        return False

    def hazards(self, site: Site, deployment: Deployment) -> list[Finding]:
        return list(hazards.hazards(site, deployment))

    def cautions(self, site: Site, deployment: Deployment) -> list[Finding]:
        return []
