"""Answers a repeated read of git's objects with what real git gave for the same ids in the same repository.

An object never changes, and each command of a test would read the same ones again.
"""

import re

COMMIT_ID = re.compile("[0-9a-f]{40}")


class RepeatedReads:
    """A replacement for `gitgen.ledger.git_process.run_git`, which passes on every other call."""

    def __init__(self, run_git):
        self._run_git = run_git
        self._answers = {}

    def __call__(self, folder, arguments, *, stdin, **options):
        if not _reads_by_id(arguments):
            return self._run_git(folder, arguments, stdin=stdin, **options)
        key = (folder, tuple(arguments), stdin)
        answer = self._answers.get(key)
        if answer is None:
            answer = self._run_git(folder, arguments, stdin=stdin, **options)
            # What a clone lacks now, it may fetch.
            if b" missing\n" not in answer:
                self._answers[key] = answer
        return answer


def _reads_by_id(arguments):
    match arguments:
        case ["cat-file", "--batch"]:
            return True
        case ["ls-tree", "-r", "-z", "--full-tree", commit]:
            return bool(COMMIT_ID.fullmatch(commit))
    return False
