"""Small releases, and edits to them whose merge `verify` has to foretell."""

from tests.support import charts
from tests.support.charts import RELEASE, each, job
from tests.support.layouts import BASE, OWN
from tests.support.samples import CONFIG, application, chart, config, entries, git_source, helm_release

CHART = "charts/own/Chart.yaml"
TEMPLATE = "charts/own/templates/0.yaml"
ABC = {"scenarios": entries("a", "b", "c")}
FORCED = "argocd.argoproj.io/sync-options: Force=true,Replace=true"


def template(suffix="", annotation="note: none", args='[{{ .size | default "small" }}]'):
    """A Job for each scenario, which has a fixed name unless the suffix varies."""
    metadata = f"labels: {{scenario: {{{{ .name }}}} }}\n  annotations:\n    {annotation}"
    return each("range .Values.scenarios", job(f"{RELEASE}-{{{{ .name }}}}{suffix}", args, metadata=metadata))


FIXED = template()
BY_REVISION = template("-{{ $.Release.Revision }}")
BY_RUN = template("-{{ $.Values.run | default 1 }}")


def flux_base(values=ABC, **spec):
    return helm_release(path=OWN, values=values, **spec)


def argo_base(values=ABC, url=None, narrow="/charts/own", **spec):
    source = git_source(path="charts/own", valuesObject=values, **({"url": url} if url else {}))
    return application(narrow=narrow, sources=[source], **spec)


def under_flux(*templates, **spec):
    return {**charts.under_flux(chart(*templates)), CONFIG: config(), BASE: flux_base(**spec)}


def under_argo(*templates, **spec):
    return {**charts.under_argo(chart(*templates)), CONFIG: config(), BASE: argo_base(**spec)}


def version(number):
    return {CHART: chart(version=number)[CHART]}


def with_scenarios(*names, **sizes):
    """Values with these scenarios, of which some have a size."""
    return {"scenarios": [{"name": name, **({"size": sizes[name]} if name in sizes else {})} for name in names]}


def effects_in(releases):
    """From the `merge` of the JSON output, each effect as in "soak restarts a b", with any excuse in brackets."""
    effects = set()
    for release in releases:
        for effect in release["effects"]:
            words = [effect["release"], effect["kind"], *sorted(effect["scenarios"] + effect["workloads"])]
            effects.add(" ".join(words) + (f" ({effect['excuse']})" if effect["excuse"] else ""))
    return effects
