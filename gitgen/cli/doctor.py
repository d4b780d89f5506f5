"""`gitgen doctor`."""

import sys

import typer

from gitgen.cli import options as o
from gitgen.cli import output


def doctor(
    release: o.AnyRelease = None,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.OutputFormat = o.Format.TABLE,
) -> None:
    """Check the tools, the access and the settings, and render a sample retry. Exit 1 on a problem.

    Example: gitgen doctor --env staging
    """
    from gitgen.cli import tables
    from gitgen.commands.doctor import doctor
    from gitgen.discovery.diagnosis import Level

    with output.progress("Checking"):
        diagnoses = doctor(o.scope(release, env, kubeconfig, context, snapshot))
    if form is o.Format.TABLE:
        rows = []
        for diagnosis in diagnoses:
            rows.append((diagnosis.level.value, diagnosis.subject, diagnosis.detail))
            if diagnosis.fix:
                rows.append(("", "", f"Fix: {diagnosis.fix}"))
        sys.stdout.write(tables.table(rows))
    else:
        output.data(form, checks=diagnoses)
    has_problem = any(diagnosis.level is Level.PROBLEM for diagnosis in diagnoses)
    raise typer.Exit(1 if has_problem else 0)
