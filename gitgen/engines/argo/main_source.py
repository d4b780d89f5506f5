"""The source that holds an Application's scenarios, with its chart and its values."""

from typing import NamedTuple

from gitgen.core.errors import UsageError
from gitgen.engines.argo import sources, values
from gitgen.engines.argo.application import Application, AppSource
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import ChartSource, Document


class MainSource(NamedTuple):
    source: AppSource
    chart: ChartSource
    layers: values.Layers
    target_namespace: str


def read(built: BuiltOverlay, manifest: Document, file: str) -> MainSource:
    application = Application(manifest)
    name = name_of(manifest)
    source = sources.with_overrides(built, sources.main_source(built, application, file), manifest, file)
    target = application.destination_namespace or built.config.namespace
    if not target:
        raise UsageError(f'{file}: "{name}" has no destination.namespace; set `namespace` in gitgen.yaml')
    chart = sources.chart_of(built, source, file)
    layers = values.read(built, application, source, chart, file, values.environment(name, target, source))
    return MainSource(source, chart, layers, target)
