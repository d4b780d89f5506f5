"""The quick way to test verdicts and proofs gives what the commands give in a real repository."""

from gitgen.core.refusals import RefusalKind
from tests.support import samples


def test_its_status_and_its_proof_are_those_of_the_commands(plain, repo):
    files = plain(samples.flux_files(), samples.USUAL)
    assert files.status() == repo.status()
    assert [files.proof()] == repo.gitgen("retry", "--dry-run", "-o", "json").json["retries"]


def test_it_gives_a_refusal_and_the_warnings(plain):
    files = plain(samples.flux_files(), samples.USUAL, samples.job("old", "error"))
    assert '"b"' in files.refusal(RefusalKind.NEEDS_FORCE, only=["b"]).problem
    (warning,) = files.warnings
    assert "old-soak-1" in warning
