"""Argo CD's two kinds of glob. wcmatch is slow to import, so it is loaded only for a pattern that needs it."""

import re
from collections.abc import Iterable

_SPECIAL = re.compile(r"[*?\[{\\]")
_NO_LIMIT = 0  # on how many choices the braces give
_ONE_CHOICE = re.compile(r"\{([^{},]*)\}")


def matching_paths(pattern: str, paths: Iterable[str]) -> list[str]:
    """The paths that match a glob in which `*` stays within a folder, `**` does not, and `{a,b}` is either."""
    if not _SPECIAL.search(pattern):
        return [path for path in paths if path == pattern]
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    return glob.globfilter(list(paths), _for_wcmatch(pattern), flags=flags, limit=_NO_LIMIT)


def matches_path(pattern: str, path: str) -> bool:
    """Whether one path matches a glob of the kind that `matching_paths` takes."""
    return bool(matching_paths(pattern, [path]))


def matches_across_folders(pattern: str, path: str) -> bool:
    """Whether a path matches a glob in which `/` is a letter like any other, as in `directory.include`."""
    from wcmatch import fnmatch

    flags = fnmatch.BRACE | fnmatch.DOTMATCH | fnmatch.FORCEUNIX
    return fnmatch.fnmatch(path, _for_wcmatch(pattern), flags=flags, limit=_NO_LIMIT)


def _for_wcmatch(pattern: str) -> str:
    """Drop the braces around a single choice. To Argo CD `{a}` is `a`, and `{1..3}` is no range, unlike in a shell."""
    return _ONE_CHOICE.sub(r"\1", pattern)
