"""What `init` and `doctor` need to know of the forge."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from gitgen.config.schema import Environment, ForgeConfig
from gitgen.core.errors import Unreachable, UsageError
from gitgen.core.urls import ForgePlace, parse_url
from gitgen.discovery.diagnosis import Diagnosis, Level
from gitgen.forges.connect import connect_if_set_up, has_token, is_known, locate
from gitgen.forges.model import Forge, Rejected
from gitgen.ledger.remotes import Remote
from gitgen.ledger.repository import Repository

_SUBJECT = "forge"


@dataclass(frozen=True)
class RemoteForge:
    """The forge of a clone's remote, for `init`. It is not asked anything."""

    url: str
    given_type: str | None  # from the command line

    @property
    def type_to_write(self) -> str | None:
        """What gitgen.yaml must say under forge.type, if the remote's host does not tell."""
        return None if is_known(self.url) else self.given_type

    def place(self, environment: Environment) -> ForgePlace:
        config = environment.config.forge or ForgeConfig()
        if not (config.type or self.given_type or is_known(self.url)) and parse_url(self.url):
            raise UsageError("the remote's host does not tell which forge it is; say that with --forge")
        return locate(self.url, msgspec.structs.replace(config, type=config.type or self.type_to_write))


def diagnose_forge(repo: Repository, config: ForgeConfig | None) -> Iterator[Diagnosis]:
    """Ask the forge about the token, if a forge is set up. Nothing is changed there."""
    url = Remote.of(repo).url if repo.remote_urls else ""
    try:
        forge = connect_if_set_up(url, config)
        if forge is None:
            if config:
                yield Diagnosis(Level.NOTE, _SUBJECT, "no remote is on a forge, so --pr cannot open a pull request")
            return
        variable = locate(url, config).token_variable
        if has_token(url, config):
            yield _about_the_token(forge, repo.branch() or "HEAD")
        else:
            detail = "no token is set, so --pr cannot open a pull request"
            yield Diagnosis(Level.NOTE, _SUBJECT, detail, f"Set {variable}.")
    except (UsageError, Rejected) as error:
        yield Diagnosis(Level.PROBLEM, _SUBJECT, str(error))
    except Unreachable as error:
        yield Diagnosis(Level.NOT_CHECKED, _SUBJECT, f"the token: {error}")


def _about_the_token(forge: Forge, branch: str) -> Diagnosis:
    next(forge.pull_requests(branch, is_open=True), None)  # a token that may not read is rejected here
    may_write = forge.may_write()
    if may_write:
        return Diagnosis(Level.OK, _SUBJECT, "the token may read and write pull requests")
    fix = f"It needs {forge.token_needs}."
    if may_write is None:
        return Diagnosis(Level.NOT_CHECKED, _SUBJECT, "the token may read; the forge does not say if it may write", fix)
    return Diagnosis(
        Level.PROBLEM, _SUBJECT, "the token may read pull requests, and may not write all that --pr does", fix
    )
