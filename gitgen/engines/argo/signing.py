"""The AppProjects that verify the signature of each commit on the branch that gitgen commits to."""

from collections.abc import Iterable, Iterator

from gitgen.cluster.whole_objects import ObjectName
from gitgen.core.paths import dig
from gitgen.core.signing import SignatureFormat, SigningRule
from gitgen.engines.argo.application import GROUP, KIND, Application
from gitgen.engines.argo.live import PROJECT_KIND, LiveApplication, LiveProject
from gitgen.engines.protocol import LookUp
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, name_of, search
from gitgen.manifests.model import ResolvedRelease


def signing_rules(built: BuiltOverlay, base: ResolvedRelease, live: LookUp) -> Iterator[SigningRule]:
    """Find them in git, whichever cluster they are for, and among the projects of the live base and its parent."""
    own = [base.manifest, *(applier.document for applier in built.overlay.appliers if not applier.pinned)]
    own_projects = {Application(manifest).project for manifest in own}
    projects = own_projects | _projects_on_the_branch(built)
    for _file, project in search(built.tree, PROJECT_KIND, GROUP, "signatureKeys"):
        keys = items(project, "spec", "signatureKeys")
        if keys and name_of(project) in projects:
            yield _rule(name_of(project), (dig(key, "keyID") for key in keys))
    for name in sorted(_names_in_the_cluster(base, own_projects, live), key=str):
        found = live(name)
        if isinstance(found, LiveProject) and found.spec.signature_keys:
            yield _rule(name.name, (key.id for key in found.spec.signature_keys))


def _rule(project: str, keys: Iterable[object]) -> SigningRule:
    known_keys = tuple(str(key) for key in keys if key)
    return SigningRule(f"the {PROJECT_KIND} {project}", (SignatureFormat.OPENPGP,), known_keys)


def _projects_on_the_branch(built: BuiltOverlay) -> set[str]:
    """The projects of the Applications in git that read the branch."""
    revisions = {"HEAD", *built.branches}
    projects = set()
    for _file, manifest in search(built.tree, KIND, GROUP):
        application = Application(manifest)
        if any(built.is_ours(source.url) and source.revision in revisions for source in application.sources):
            projects.add(application.project)
    return projects


def _names_in_the_cluster(base: ResolvedRelease, projects: set[str], live: LookUp) -> set[ObjectName]:
    """These projects, and the one of the parent that the cluster shows."""
    release = live(ObjectName(KIND, base.identity.namespace, base.identity.name))
    own_project = release.project if isinstance(release, LiveApplication) else None
    home = own_project.namespace if own_project else base.identity.namespace
    names = {ObjectName(PROJECT_KIND, home, project) for project in projects}
    parent = live(release.applier) if release and release.applier else None
    if isinstance(parent, LiveApplication) and parent.project:
        names.add(parent.project)
    return names
