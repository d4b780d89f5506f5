"""Reading a release's quarantines."""

from gitgen.core.quarantines import QUARANTINE_FILE, Quarantine
from gitgen.core.record_paths import runs_folder
from gitgen.ledger.record_files import decode_record
from gitgen.system.tree import Tree


def quarantines_in(tree: Tree, overlay: str, release: str) -> dict[str, Quarantine]:
    """The quarantines that nobody has lifted, by path. A release without any costs no call of git."""
    paths = [path for path in tree.under(runs_folder(overlay, release)) if QUARANTINE_FILE.fullmatch(path)]
    tree.prefetch(paths)
    records = {path: decode_record(tree.read(path), path) for path in paths}
    return {path: record for path, record in records.items() if isinstance(record, Quarantine)}
