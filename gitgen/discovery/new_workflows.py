"""The workflows that `init --ci` writes. The examples in the docs are made from the same templates."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2

from gitgen.core.text import some
from gitgen.discovery.new_files import NewFiles, guard_files
from gitgen.discovery.unattended import NO_URL, LeftToDo, LoadedEnvironment, Unattended
from gitgen.system.yaml_write import dump

_KUBECONFIG = "READ_ONLY_KUBECONFIG"


@dataclass(frozen=True, kw_only=True)
class Service:
    """One CI service: where it reads workflows, and what a person sets up there."""

    folder: str
    secret: str  # its word for where a kubeconfig is kept
    token_step: str  # for a retry on a schedule
    verify_step: str
    index: str | None = None  # the file that must include the others, if it reads only one


SERVICES = {
    "github": Service(
        folder=".github/workflows",
        secret="secret",
        token_step=(
            "Install a GitHub App that may write contents and pull requests. Put its client ID in the variable "
            "GITGEN_APP_CLIENT_ID, and its key in the secret GITGEN_APP_PRIVATE_KEY."
        ),
        verify_step="Make `verify` a required check of the branch.",
    ),
    "gitlab": Service(
        folder=".gitlab",
        secret="file variable",
        token_step=(
            "Put a token in the protected variable GITLAB_TOKEN. It needs {token_needs}. "
            "Add a pipeline schedule for the branch that is applied."
        ),
        verify_step='Turn on "Pipelines must succeed" for merge requests.',
        index=".gitlab-ci.yml",
    ),
    "gitea": Service(
        folder=".gitea/workflows",
        secret="secret",
        token_step="Put a token in the secret GITGEN_TOKEN. It needs {token_needs}.",
        verify_step="Turn on Actions, with a Docker runner for `ubuntu-latest`, and make `verify` a required check.",
    ),
}


def verify_workflow(service: str, wanted: Unattended) -> str:
    """The workflow that runs `verify` on each pull request."""
    return _render(f"{service}-verify", wanted)


def retry_workflow(
    service: str,
    wanted: Unattended,
    *,
    name: str,
    selector: str | None,
    branch: str | None,
    kubeconfig: str = _KUBECONFIG,
) -> str:
    """The workflow that runs `retry --pr` for one environment on a schedule."""
    chosen = ["--env", selector] if selector else []
    retry = shlex.join(["gitgen", "retry", *chosen, "--pr"])
    return _render(f"{service}-retry", wanted, name=name, retry=retry, branch=branch, kubeconfig=kubeconfig)


def add_workflows(
    ci: str, wanted: Unattended, unwatched: Sequence[LoadedEnvironment], files: NewFiles, *, is_one_of_several: bool
) -> LeftToDo:
    """Plan `verify`, and a retry on a schedule for each environment that has no watcher."""
    service = SERVICES[ci]
    texts = {f"{service.folder}/gitgen-verify.yml": verify_workflow(ci, wanted)}
    steps = [service.token_step.format(token_needs=loaded.forge.token_needs) for loaded in unwatched]
    for loaded in unwatched:
        secret = f"{_KUBECONFIG}_{loaded.name.upper().replace('-', '_')}" if is_one_of_several else _KUBECONFIG
        texts[f"{service.folder}/gitgen-retry-{loaded.name}.yml"] = retry_workflow(
            ci, wanted, name=loaded.name, selector=loaded.selector, branch=loaded.branch, kubeconfig=secret
        )
        steps.append(_kubeconfig_step(service, secret, loaded))
    files.add({name: text.encode() for name, text in texts.items()})
    if lacking := files.holding(NO_URL, texts):
        steps.append(f"Write the git URL of gitgen's source in the place of {NO_URL} in {some(lacking, 9)}.")
    return LeftToDo([*steps, *_include(service, files), service.verify_step])


def guard_workflows(ci: str, loaded: LoadedEnvironment, files: NewFiles) -> None:
    """Keep an engine that scans the whole repository from reading the workflows as manifests."""
    top, *_ = SERVICES[ci].folder.split("/")
    files.add(guard_files(loaded.releases[0].built.checkout, top))


def _kubeconfig_step(service: Service, secret: str, loaded: LoadedEnvironment) -> str:
    config = loaded.environment.config
    step = f"Put a kubeconfig for {loaded.environment.name} in the {service.secret} {secret}."
    if contexts := [context for context in (config.context, config.engine_context) if context]:
        step += f" It must have the context {' and '.join(contexts)}."
    return f"{step} docs/security.md lists what it must be able to read."


def _include(service: Service, files: NewFiles) -> Iterator[str]:
    """Plan the file that includes the workflows. If there is one, yield the step that a person must take."""
    if service.index is None:
        return
    pattern = f"{service.folder}/gitgen-*.yml"
    if not files.exists(service.index):
        files.add({service.index: dump({"include": [{"local": pattern}]}).encode()})
    elif not files.holding(pattern, [service.index]):
        yield f"In {service.index}, add `- local: {pattern}` under `include`. The jobs need the stage `test`."


def _render(template: str, wanted: Unattended, **variables: str | None) -> str:
    given = {"image": wanted.tagged_image, "gitgen_url": wanted.gitgen_url or NO_URL}
    return _templates().get_template(f"{template}.yml.jinja").render(**given, **variables)


@cache
def _templates() -> jinja2.Environment:
    """Jinja with other marks than braces, which a workflow uses itself."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "workflows"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["yaml"] = lambda text: dump([text]).removeprefix("- ").rstrip("\n")
    templates.filters["shell"] = shlex.quote
    return templates
