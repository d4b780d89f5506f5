"""The files of an Argo CD retry."""

import posixpath
import re
from fnmatch import fnmatchcase

from gitgen.core.errors import Refused, TooLarge
from gitgen.core.model import Identity
from gitgen.core.paths import format_path, parse_path
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.core.urls import same_repository
from gitgen.engines.argo import main_source, sources, values
from gitgen.engines.argo.application import PATHS_ANNOTATION, Application, AppSource
from gitgen.engines.argo.encrypted import FileEntry
from gitgen.engines.retry_manifest import in_order, retry_metadata
from gitgen.manifests import kustomizations
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, without
from gitgen.manifests.model import Document, Layout, ResolvedRelease, RetrySpec
from gitgen.system.tree import Files, Tree
from gitgen.system.yaml_write import dump

SKIP_MARK = "+argocd:skip-file-rendering"
# Argo CD applies an Application with a copy of it in an annotation, and those hold 256 KiB.
INLINE_LIMIT = 230 * 1024
MANIFESTS_NAME = "manifests.yaml"
_VALUE_KEYS = ("valueFiles", "values", "valuesObject", "parameters", "fileParameters", "ignoreMissingValueFiles")


def layout(tree: Tree, folder: str, name: str) -> Layout:
    home = posixpath.join(folder, name)
    # A parent that is a Helm chart renders its templates alone, and passes over the retry's folder.
    in_chart = tree.has(posixpath.join(folder, "Chart.yaml"))
    manifest = posixpath.join(folder, "templates", f"{name}.yaml") if in_chart else f"{home}.yaml"
    generated = (VALUES_NAME, MANIFESTS_NAME, "kustomization.yaml")
    return Layout(home, manifest, manifest, f"{home}/kustomization.yaml", (SKIP_MARK,), generated)


def _repository_of(source: AppSource) -> Document:
    """The keys of a source that say which repository it reads, and at which revision."""
    return {key: source.document[key] for key in ("repoURL", "targetRevision") if key in source.document}


def _values_source(built: BuiltOverlay, base: ResolvedRelease, layers: values.Layers) -> Document | None:
    """A source for this repository's branch, if one is known that the base's project allows."""
    if layers.ref:
        return _repository_of(layers.ref)
    applier, project = built.overlay.applier, Application(base.manifest).project
    if not applier or not applier.url:
        return None
    found = built.find("AppProject", sources.GROUP, project, base.identity.namespace)
    patterns = (
        [str(pattern) for pattern in items(found, "spec", "sourceRepos")] if found else ["*"] * (project == "default")
    )
    allowed = any(fnmatchcase(applier.url, p) for p in patterns) and not any(p.startswith("!") for p in patterns)
    return {"repoURL": applier.url, "targetRevision": applier.branch or "HEAD"} if allowed else None


def _folder_source(
    built: BuiltOverlay, base: ResolvedRelease, old: AppSource, layers: values.Layers, folder: str
) -> tuple[Document, list[str]]:
    here = {"repoURL": old.url, "targetRevision": old.revision} if base.chart.in_this_commit else None
    if (source := here or _values_source(built, base, layers)) is None:
        raise Refused(
            f"{base.file}: a retry by workload is an Application of a folder in this repository, and git does not show "
            "by which URL the base's project may read it.\n"
            "  Commit the parent Application, and the AppProject with that URL in its sourceRepos.",
            RefusalKind.CANNOT_WRITE,
        )
    return {"sources": [{**source, "path": folder}]}, [f"/{folder}/{MANIFESTS_NAME}", f"/{folder}/kustomization.yaml"]


def _folder_files(retry: RetrySpec, where: Layout) -> dict[str, str]:
    """As a kustomization, since a parent must skip these files, and a plain folder's own Application would too."""
    about = f"What {retry.name} runs, as it was rendered. kustomization.yaml holds the changes."
    comments = "".join(f"# {line}\n" for line in (about, *where.comments))
    content = {**kustomizations.HEADER, "resources": [MANIFESTS_NAME], "patches": list(retry.patches)}
    return {
        f"{where.folder}/{MANIFESTS_NAME}": comments + "---\n".join(map(dump, retry.manifests or ())),
        where.patches: dump(content, "An edit made before the merge takes effect.", *where.comments),
    }


def _refs_to_secrets(base: Application, layers: values.Layers) -> list[Document]:
    """The base's sources through which its encrypted files are read, without any manifests that they bring."""
    parameters = (FileEntry.parse(str(parameter["path"])) for parameter in layers.secret_parameters)
    wanted = {entry.ref for entry in (*layers.secret_files, *parameters)}
    return [
        {**_repository_of(source), "ref": source.ref} for source in base.sources if source.ref and source.ref in wanted
    ]


def _sources(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec, path: str) -> tuple[Document, list[str]]:
    """The retry's `source` or `sources`, and the paths whose changes alone may sync it again."""
    application = Application(base.manifest)
    main = main_source.read(built, base.manifest, base.file)
    old = main.source
    layers = main.layers
    if retry.manifests is not None:
        return _folder_source(built, base, old, layers, posixpath.dirname(path))
    if lists := [format_path(path) for path in retry.rewritten if layers.is_in_a_secret_list(path)]:
        raise Refused(
            f"changing {some(lists)} would replace the whole list that an encrypted file sets.\n"
            "  Leave that value as it is, or change it in the encrypted file between runs.",
            RefusalKind.ENCRYPTED,
        )
    helm = {"releaseName": retry.release_name, **without(old.helm, "releaseName", *_VALUE_KEYS)}
    if kept := [p for p in layers.kept if parse_path(str(p["name"])) not in retry.rewritten]:
        helm["parameters"] = kept
    if secrets := [p for p in layers.secret_parameters if parse_path(str(p["name"])) not in retry.rewritten]:
        helm["fileParameters"] = secrets
    # The retry's own values go last, and lack whatever these override in the base.
    secret_files = [str(entry) for entry in layers.secret_files]
    if secret_files:
        helm["valueFiles"] = secret_files
    refs = _refs_to_secrets(application, layers)
    if retry.chart and any(same_repository(str(ref["repoURL"]), old.url) for ref in refs):
        raise Refused(
            f"{base.file}: the encrypted values come from the chart's repository, and Argo CD cannot read that at two "
            "revisions.\n  Leave out --chart.",
            RefusalKind.ENCRYPTED,
        )
    chart = in_order(without(old.document, "helm", "ref"), "repoURL", "chart", "path", "targetRevision")
    floating = base.chart.kind != "git" and re.search(r"[*<>~^x| ]", old.revision)
    if revision := retry.chart or (floating and retry.deployed_version):
        chart["targetRevision"] = revision
    watched = [f"/{base.chart.name}"] if base.chart.kind == "git" else []
    if base.chart.in_this_commit and not retry.chart:
        # A list of one: Argo CD honours the annotation on every kind of refresh only for `sources`.
        own = {**chart, "helm": {**helm, "valueFiles": [*secret_files, f"/{path}"]}}
        return {"sources": [own, *refs]}, [*watched, f"/{path}"]
    in_this_repository = base.chart.kind == "git" and base.chart.url is None
    if not in_this_repository and (here := _values_source(built, base, layers)):
        name = "retry-values" if any(ref["ref"] == "values" for ref in refs) else "values"
        own = {**chart, "helm": {**helm, "valueFiles": [*secret_files, f"${name}/{path}"]}}
        return {"sources": [own, *refs, {**here, "ref": name}]}, [*watched, f"/{path}"]
    # One repository cannot appear at two revisions, and a pinned one cannot see the new file.
    text = dump(retry.values)
    if len(text.encode()) > INLINE_LIMIT:
        raise TooLarge(
            f"{path} has to be copied into the Application, and is too large for that.\n"
            "  Between runs, make the values smaller.",
            RefusalKind.TOO_LARGE,
        )
    inline = {**chart, "helm": {**helm, "values": text}}
    if refs or (base.chart.kind == "git" and not AppSource(chart).is_pinned):
        return {"sources": [inline, *refs]}, watched
    return {"source": inline}, []


def files(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> tuple[Identity, Files]:
    place, old = built.overlay, Application(base.manifest)
    where = layout(built.tree, place.folder, retry.name)
    path = f"{where.folder}/{VALUES_NAME}"
    source, watched = _sources(built, base, retry, path)
    options = [
        o for o in old.sync_options if not o.startswith(("Replace=", "Force=", "FailOnSharedResource=", "Delete="))
    ]
    policy = {"automated": {"selfHeal": False}, "syncOptions": [*options, "FailOnSharedResource=true"]}
    spec = {**without(old.spec, "source", "sources", "sourceHydrator", "syncPolicy"), **source, "syncPolicy": policy}
    metadata = retry_metadata(base.manifest, retry, {PATHS_ANNOTATION: ";".join(watched)} if watched else None)
    application = {
        "apiVersion": base.manifest["apiVersion"],
        "kind": "Application",
        # With the finalizer, removing the Application removes its Jobs.
        "metadata": {**metadata, "finalizers": ["resources-finalizer.argocd.argoproj.io"]},
        "spec": in_order(spec, "project", "source", "sources", "destination", "syncPolicy"),
    }
    if retry.manifests is not None:
        about = f"The values that {MANIFESTS_NAME} was rendered from. Editing them changes nothing."
    elif Application(application).sources[0].helm.get("values"):
        about = (
            f"A copy of helm.values in {posixpath.basename(where.manifest)}. Edit both: "
            "`gitgen verify` holds them equal."
        )
    else:
        about = f"The values of {retry.name}. An edit made before the merge takes effect."
    name = place.built_name(retry.name)
    identity = Identity("argo", name, base.identity.namespace, retry.release_name, base.identity.target_namespace)
    text = dump(application)
    if posixpath.dirname(where.manifest) != place.folder:
        text = text.replace("{{", '{{ "{{" }}')  # it is a template of the parent
    texts = {where.manifest: text, path: dump(retry.values, about, *where.comments)}
    texts |= {} if retry.manifests is None else _folder_files(retry, where)
    return identity, {file: content.encode() for file, content in texts.items()}
