"""From an Application's manifest to the release that Argo CD would deploy."""

from gitgen.core.encryption import is_encrypted
from gitgen.core.errors import UsageError
from gitgen.core.model import Identity
from gitgen.core.paths import dig, leaves
from gitgen.core.redaction import WITHHELD
from gitgen.engines.argo import main_source, sources
from gitgen.engines.argo.application import HOME_NAMESPACE, RENDERED_AS_ANNOTATION, Application
from gitgen.engines.argo.folder_options import folder_options
from gitgen.engines.argo.marks import marks_for
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, name_of, namespace_of
from gitgen.manifests.model import Applier, Document, ResolvedRelease


def resolve(built: BuiltOverlay, manifest: Document, file: str) -> ResolvedRelease:
    """Work out an Application's names, chart and values."""
    application = Application(manifest)
    _check_is_whole(application, file)
    main = main_source.read(built, manifest, file)
    helm = main.source.helm
    layers = main.layers

    name = name_of(manifest)
    namespace = _own_namespace(manifest, built.overlay.applier)
    release_name = helm.get("releaseName") or dig(manifest, "metadata", "annotations", RENDERED_AS_ANNOTATION) or name
    identity = Identity("argo", name, namespace, str(release_name), main.target_namespace)

    ciphertext_in = layers.mixed_file
    if not ciphertext_in and is_encrypted([layers.merged, application.spec]):
        ciphertext_in = file
    unseen = tuple(layers.unseen)
    if ciphertext_in:
        unseen += ("its encrypted values",)

    values = layers.without_variables()
    return ResolvedRelease(
        identity=identity,
        marks=marks_for(identity),
        file=file,
        manifest=manifest,
        applied_spec=application.spec,
        chart=main.chart,
        values=values,
        start=values,
        helm_values=layers.with_stand_ins(),
        set_paths=tuple(layers.set_paths),
        helm_flags=_helm_flags(helm),
        cluster=application.other_cluster,
        folder_options=folder_options(main.source) if main.chart.is_folder else {},
        check_schema=not (helm.get("skipSchemaValidation") or unseen),
        paused=None if application.automated else "no automated sync",
        follows_commits=main.follows_commits or bool(sources.on_the_branch(built, application)),
        values_copied=bool(helm.get("values")) and not (helm.get("parameters") or layers.unseen),
        unseen=unseen,
        unseen_paths=tuple(path for path, _ in leaves(layers.other_stand_ins())),
        other_stand_ins=layers.other_stand_ins(),
        ciphertext_in=ciphertext_in,
    )


def _check_is_whole(application: Application, file: str) -> None:
    """Raise if a snapshot has withheld where the Application's chart is, without which nothing can be judged."""
    for source in application.sources:
        for key in ("repoURL", "path", "chart"):
            if source.document.get(key) == WITHHELD:
                raise UsageError(
                    f"{file}: the snapshot lacks the Application's {key}, since git does not hold it. "
                    "Run `gitgen doctor` against the cluster, add what it names to copyFromCluster, and take it again."
                )


def _own_namespace(manifest: Document, parent: Applier | None) -> str:
    """The namespace of the Application itself. One that names none lands in its parent's destination."""
    namespace = namespace_of(manifest)
    if not namespace and parent:
        namespace = Application(parent.document).destination_namespace
    return namespace or HOME_NAMESPACE


def _helm_flags(helm: Document) -> tuple[str, ...]:
    flags = [f"--api-versions={version}" for version in items(helm, "apiVersions")]
    if helm.get("kubeVersion"):
        flags.append(f"--kube-version={helm['kubeVersion']}")
    if helm.get("namespace"):
        flags.append(f"--namespace={helm['namespace']}")
    return tuple(flags)
