"""`gitgen init`."""

from enum import StrEnum
from typing import Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output


class ForgeName(StrEnum):
    """A forge, or its CI service."""

    GITHUB = "github"
    GITLAB = "gitlab"
    GITEA = "gitea"


def init(
    env: Annotated[
        str | None, typer.Option("--env", help="A name for the environment. Default: from the folders.")
    ] = None,
    ci: Annotated[
        ForgeName | None,
        typer.Option(
            "--ci",
            help="Also write workflows for github, gitlab or gitea: verify, and retry unless a watcher does that.",
        ),
    ] = None,
    watcher: Annotated[
        bool, typer.Option("--watcher", help="Also write the watcher's chart, and its HelmRelease or Application.")
    ] = False,
    image: Annotated[
        str | None,
        typer.Option("--image", help="Your build of gitgen's Dockerfile, for the watcher, GitLab and Gitea."),
    ] = None,
    gitgen_url: Annotated[
        str | None, typer.Option("--gitgen-url", help="The git URL from which GitHub's workflows install gitgen.")
    ] = None,
    forge: Annotated[
        ForgeName | None, typer.Option("--forge", help="github, gitlab or gitea, if nothing else tells which.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the files, and write nothing.")] = False,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.OutputFormat = o.Format.TABLE,
) -> None:
    """Find the releases that run scenarios, and write gitgen.yaml.

    With --ci or --watcher, it ends with what is left for you to do. It overwrites no file.
    It reads the cluster only to find the Applications of an ApplicationSet.

    Example: gitgen init --env staging
    """
    from gitgen.cli.text.init import init_text
    from gitgen.commands.init import init
    from gitgen.discovery.unattended import Unattended

    wanted = Unattended(
        ci=ci and ci.value, watcher=watcher, forge=forge and forge.value, image=image, gitgen_url=gitgen_url
    )
    with output.progress("Rendering each release"):
        done = init(o.scope(None, env, kubeconfig, context, snapshot), wanted, dry_run=dry_run)
    if form is o.Format.TABLE:
        output.say(init_text(done, dry_run=dry_run))
    else:
        output.data(
            form, environments=done.configs, files=done.files, steps=done.left.steps, notChecked=done.left.notes
        )
