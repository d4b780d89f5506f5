"""A suite whose chart gains a default scenario after a retry was made, under each engine."""

from tests.support import charts, samples
from tests.support.layouts import BASE, OWN, PARENT, SYNC
from tests.support.samples import CONFIG, chart, config, flux_sync, helm_release, job_template, kustomization, source

RETRY = "lab/apps/soak-retry1"
BOOTSTRAP = "lab/flux-system/gotk-sync.yaml"
SYSTEM = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
# The scenarios are a map, so one that the chart's own values gain is merged into those of every release.
_TEMPLATE = job_template(
    "range $name, $_ := .Values.scenarios", "$name", "-{{ $.Release.Name }}-{{ $.Release.Revision }}"
)
_DEFAULTS = {"a": {"size": 1}, "b": {"size": 1}}
CHART = chart(_TEMPLATE, values={"scenarios": _DEFAULTS})
GROWN_CHART = chart(_TEMPLATE, values={"scenarios": {**_DEFAULTS, "new": {"size": 1}}}, version="0.2.0")
NAMELESS_CHART = chart(_TEMPLATE.replace("  name: {{", "  generateName: {{"), values={"scenarios": _DEFAULTS})


def under_flux(url=samples.URL, namespace="stress", template=None, **source_spec):
    """As `flux bootstrap` leaves a repository: its source is in flux-system, and outside the overlay."""
    return {
        **CHART,
        CONFIG: config(),
        BOOTSTRAP: source(
            name="flux-system", namespace="flux-system", url=url, **{"ref": {"branch": "main"}, **source_spec}
        ),
        SYNC: flux_sync(sourceRef=SYSTEM),
        PARENT: kustomization("soak.yaml"),
        BASE: helm_release(namespace=namespace, path=OWN, template={"sourceRef": SYSTEM, **(template or {})}),
    }


def under_argo(url=samples.URL, namespace="stress", recurse=False, **settings):
    files = {**charts.under_argo(CHART, url, namespace), CONFIG: config(settings)}
    if recurse:
        files["root.yaml"]["spec"]["source"]["directory"] = {"recurse": True}
    return files
