"""`gitgen why`."""

from typing import Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output


def why(
    release: o.OneRelease,
    scenarios: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SCENARIO]...", help="Names, globs or signature:HASH. Default: all not passed."),
    ] = None,
    lines: Annotated[int, typer.Option("--lines", min=0, max=100, help="How many lines of each log to pick.")] = 5,
    everything: Annotated[bool, typer.Option("--all", help="Show every scenario, and not one for each error.")] = False,
    run: Annotated[
        str | None, typer.Option("--run", help='Explain a past run, by id or "last", from git alone.')
    ] = None,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.OutputFormat = o.Format.TABLE,
) -> None:
    """Show why scenarios failed, attempt by attempt, and what to do next.

    Example: gitgen why soak receive
    """
    from gitgen.cli.text.why import why_text
    from gitgen.commands.why import why

    scope = o.scope(release, env, kubeconfig, context, snapshot)
    with output.progress("Reading the cluster"):
        explained = why(scope, o.names(scenarios), run=run, lines=lines)
    if form is o.Format.TABLE:
        output.say(why_text(explained, list_all=everything or bool(scenarios)))
    else:
        output.data(
            form,
            scenarios=explained.scenarios,
            groups=explained.groups,
            strays=explained.strays,
            troubles=explained.troubles,
            sharedNodes=explained.shared_nodes,
            trialFailures=explained.trial_failures,
            trialOffers=explained.trial_offers,
        )
