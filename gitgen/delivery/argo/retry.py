"""The files of an Argo CD retry."""

import posixpath
import re
from fnmatch import fnmatchcase

from gitgen.core.errors import Refused
from gitgen.core.model import Identity
from gitgen.core.paths import dig, parse_path
from gitgen.delivery.argo import sources, values
from gitgen.delivery.manifests import in_order, items, mapping, retry_metadata, without
from gitgen.delivery.model import VALUES_NAME, Deployment, Document, Draft, Layout
from gitgen.delivery.site import Site
from gitgen.system.tree import Files
from gitgen.system.yaml_write import dump

PATHS_ANNOTATION = "argocd.argoproj.io/manifest-generate-paths"
SKIP_MARK = "+argocd:skip-file-rendering"
# Argo CD applies an Application with a copy of it in an annotation, and those hold 256 KiB.
INLINE_LIMIT = 230 * 1024
_VALUE_KEYS = ("valueFiles", "values", "valuesObject", "parameters", "fileParameters", "ignoreMissingValueFiles")


def layout(folder: str, name: str) -> Layout:
    home = posixpath.join(folder, name)
    return Layout(home, f"{home}.yaml", f"{home}.yaml", (SKIP_MARK,))


def _values_source(site: Site, base: Deployment, layers: values.Layers) -> Document | None:
    """A source for this repository's branch, if one is known that the base's project allows."""
    if layers.ref:
        return {key: layers.ref[key] for key in ("repoURL", "targetRevision") if key in layers.ref}
    applier, project = site.overlay.applier, str(dig(base.manifest, "spec", "project") or "default")
    if not applier or not applier.url:
        return None
    found = site.find("AppProject", sources.GROUP, project, base.identity.namespace)
    patterns = (
        [str(pattern) for pattern in items(found, "spec", "sourceRepos")] if found else ["*"] * (project == "default")
    )
    allowed = any(fnmatchcase(applier.url, p) for p in patterns) and not any(p.startswith("!") for p in patterns)
    return {"repoURL": applier.url, "targetRevision": applier.branch or "HEAD"} if allowed else None


def _sources(site: Site, base: Deployment, draft: Draft, path: str) -> tuple[Document, list[str]]:
    """The retry's `source` or `sources`, and the paths whose changes alone may sync it again."""
    old = sources.helm_source(site, base.manifest, base.file)
    env = values.environment(base.identity.name, base.identity.target_namespace, old)
    layers = values.read(site, base.manifest, old, base.chart, base.file, env)
    helm = {"releaseName": draft.release_name, **without(mapping(old, "helm"), "releaseName", *_VALUE_KEYS)}
    if kept := [p for p in layers.kept if parse_path(str(p["name"])) not in draft.rewritten]:
        helm["parameters"] = kept
    chart = in_order(without(old, "helm", "ref"), "repoURL", "chart", "path", "targetRevision")
    floating = base.chart.kind != "git" and re.search(r"[*<>~^x| ]", sources.revision_of(old))
    if revision := draft.chart or (floating and draft.deployed_version):
        chart["targetRevision"] = revision
    watched = [f"/{base.chart.name}"] if base.chart.kind == "git" else []
    if base.chart.in_hand and not draft.chart:
        # A list of one: Argo CD honours the annotation on every kind of refresh only for `sources`.
        return {"sources": [{**chart, "helm": {**helm, "valueFiles": [f"/{path}"]}}]}, [*watched, f"/{path}"]
    same_repository = base.chart.kind == "git" and base.chart.url is None
    if not same_repository and (ref := _values_source(site, base, layers)):
        pair = [{**chart, "helm": {**helm, "valueFiles": [f"$values/{path}"]}}, {**ref, "ref": "values"}]
        return {"sources": pair}, [*watched, f"/{path}"]
    # One repository cannot appear at two revisions, and a pinned one cannot see the new file.
    text = dump(draft.values)
    if len(text.encode()) > INLINE_LIMIT:
        raise Refused(
            f"{path} has to be copied into the Application, and is too large for that.\n"
            "  Retry in several parts, with --only or --skip."
        )
    inline = {**chart, "helm": {**helm, "values": text}}
    if base.chart.kind == "git" and not sources.is_pinned(sources.revision_of(chart)):
        return {"sources": [inline]}, watched
    return {"source": inline}, []


def files(site: Site, base: Deployment, draft: Draft) -> tuple[Identity, Files]:
    place, old = site.overlay, mapping(base.manifest, "spec")
    where = layout(place.folder, draft.name)
    path = f"{where.folder}/{VALUES_NAME}"
    source, watched = _sources(site, base, draft, path)
    inherited = [str(option) for option in items(old, "syncPolicy", "syncOptions")]
    options = [o for o in inherited if not o.startswith(("Replace=", "Force=", "FailOnSharedResource=", "Delete="))]
    policy = {"automated": {"selfHeal": False}, "syncOptions": [*options, "FailOnSharedResource=true"]}
    spec = {**without(old, "source", "sources", "sourceHydrator", "syncPolicy"), **source, "syncPolicy": policy}
    metadata = retry_metadata(base.manifest, draft, {PATHS_ANNOTATION: ";".join(watched)} if watched else None)
    application = {
        "apiVersion": base.manifest["apiVersion"],
        "kind": "Application",
        # With the finalizer, removing the Application removes its Jobs.
        "metadata": {**metadata, "finalizers": ["resources-finalizer.argocd.argoproj.io"]},
        "spec": in_order(spec, "project", "source", "sources", "destination", "syncPolicy"),
    }
    if dig(sources.sources_of(application)[0], "helm", "values"):
        about = (
            f"A copy of helm.values in {posixpath.basename(where.manifest)}. Edit both: "
            "`gitgen verify` holds them equal."
        )
    else:
        about = f"The values of {draft.name}. An edit made before the merge takes effect."
    name = place.built_name(draft.name)
    identity = Identity("argo", name, base.identity.namespace, draft.release_name, base.identity.target_namespace)
    return identity, {
        where.manifest: dump(application).encode(),
        path: dump(draft.values, about, *where.comments).encode(),
    }
