"""Flux: its real CRDs and `flux build`, with an imitation of its controllers, which conda-forge lacks.

Where GITGEN_FLUX_CONTROLLERS names a folder with source-controller, kustomize-controller and
helm-controller in it, those run instead. The imitation has a module for each of them, and is written
apart from gitgen's own code, so that one checks the other.
"""

from tests.support.flux.files import build, chart_folder, source_files
from tests.support.flux.server import CONTROLLERS, Flux
from tests.support.flux.values import merged, values_of

__all__ = ["CONTROLLERS", "Flux", "build", "chart_folder", "merged", "source_files", "values_of"]
