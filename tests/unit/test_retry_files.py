"""The files that each engine's retry commits, to the byte."""

import pytest

from tests.support.golden import golden
from tests.support.layouts import ARGO, FLUX, argo_files, plainest
from tests.support.new_files import new_files
from tests.support.samples import jobs

LAYOUTS = {
    "flux-inline": plainest({}),
    "flux-secret-between-layers": plainest(FLUX["a Secret between layers"][0]),
    "flux-variables": plainest(FLUX["postBuild, with a ConfigMap that opts out"][0]),
    "argo-values-file": argo_files(ARGO["files, then inline values, then parameters"][0]),
    "argo-ref": argo_files(ARGO["sources with $values"][0]),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_retrys_files_keep_their_bytes(plain, renderers, name):
    suite = plain(LAYOUTS[name], jobs(options={"argo": name.startswith("argo")}, a="error", b="running"))
    files = new_files(suite.proof())
    del files["lab/apps/soak-retry1/retry.yaml"]
    golden(f"engines/{name}.txt", "".join(f"==> {path}\n{text}" for path, text in files.items()))
