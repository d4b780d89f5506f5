"""The source that holds an Application's scenarios, with its chart and its values."""

from dataclasses import dataclass

from gitgen.core.errors import UsageError
from gitgen.engines.argo import sources, values
from gitgen.engines.argo.application import Application, AppSource
from gitgen.engines.argo.layers import Layers
from gitgen.engines.argo.value_files import Locator
from gitgen.engines.argo.variables import variables_for
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import ChartSource, Document


@dataclass(frozen=True)
class MainSource:
    """One source, with all that Argo CD reads in order to render it."""

    source: AppSource
    chart: ChartSource
    layers: Layers
    target_namespace: str

    @property
    def follows_commits(self) -> bool:
        """Whether Argo CD sees each commit that gitgen makes as a new revision of it."""
        return self.chart.in_this_commit or self.layers.ref is not None


def read(built: BuiltOverlay, manifest: Document, file: str) -> MainSource:
    """Choose an Application's main source, and read its values."""
    application = Application(manifest)
    name = name_of(manifest)
    as_written = sources.choose(built, application, file)
    source = sources.with_overrides(built, as_written, manifest, file)
    namespace = application.destination_namespace or built.config.namespace
    if not namespace:
        raise UsageError(f'{file}: "{name}" has no destination.namespace; set `namespace` in gitgen.yaml')
    chart = sources.chart_of(built, source, file)
    locator = Locator(built, application, chart, file)
    layers = values.read(source.helm, locator, variables_for(name, namespace, source))
    return MainSource(source, chart, layers, namespace)
