"""What Flux makes of a repository's files, with no cluster."""

from tests.support.processes import run
from tests.support.repos import documents_in


def build(root, sync_file):
    sync = next(d for d in documents_in((root / sync_file).read_text()) if d["kind"] == "Kustomization")
    flags = ["--path", root / sync["spec"]["path"], "--kustomization-file", root / sync_file, "--dry-run"]
    return documents_in(run("flux", "build", "kustomization", sync["metadata"]["name"], *flags))


def checked_out(root, commit, folder):
    """A folder with the files of one of a repository's commits. Flux fetches nothing from Git LFS."""
    if not folder.exists():
        run("git", "clone", "-q", "--shared", "--no-checkout", root, folder)
        run("git", "checkout", "-q", commit, cwd=folder, env={"GIT_LFS_SKIP_SMUDGE": "1"})
    return folder


def source_files(root, release, built):
    """Where the files of a HelmRelease's source are: at the commit that its GitRepository names, or else in `root`."""
    reference = release["spec"].get("chart", {}).get("spec", {}).get("sourceRef", {})
    wanted = reference.get("name"), reference.get("namespace", release["metadata"].get("namespace"))
    for source in (item for item in built if item["kind"] == "GitRepository"):
        commit = source["spec"].get("ref", {}).get("commit")
        if commit and (source["metadata"]["name"], source["metadata"].get("namespace")) == wanted:
            return checked_out(root, commit, root.parent / commit)
    return root


def chart_folder(root, release, built):
    """The folder of the chart that a HelmRelease gets."""
    return source_files(root, release, built) / release["spec"]["chart"]["spec"]["chart"]
