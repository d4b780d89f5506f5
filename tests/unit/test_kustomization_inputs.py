"""kustomize builds a copy of the files that a kustomization names, so none may be missing from it."""

import json

import pytest

from gitgen.core.errors import UsageError
from gitgen.manifests.kustomization_inputs import files_read
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import load_all
from tests.support.processes import run

TARGET = {"kind": "ConfigMap", "name": "a"}
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"x": "old"}}
MERGE_PATCH = {**CONFIG_MAP, "data": {"x": "proof"}}
JSON_PATCH = [{"op": "replace", "path": "/data/x", "value": "proof"}]
REPLACEMENT = {"sourceValue": "proof", "targets": [{"select": TARGET, "fieldPaths": ["data.x"]}]}
CHART = {
    "Chart.yaml": {"apiVersion": "v2", "name": "own", "version": "1.0.0"},
    "values.yaml": {"x": "old"},
    "templates/b.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {x: {{ .Values.x }} }}",
}


def builtin(kind, **fields):
    return {"apiVersion": "builtin", "kind": kind, "metadata": {"name": "it"}, **fields}


def transformer(kind, **fields):
    return {"transformers": ["configs/it.yaml"]}, {"configs/it.yaml": builtin(kind, **fields)}


def generator(kind, **fields):
    return {"generators": ["configs/it.yaml"]}, {"configs/it.yaml": builtin(kind, **fields)}


def with_chart(fields, files, home):
    return fields, {**files, **{f"{home}/own/{path}": content for path, content in CHART.items()}}


def needed(fields, files):
    """The files of an overlay in lab/, and those of them that gitgen would copy."""
    everything = {"kustomization.yaml": {"resources": ["a.yaml"], **fields}, "a.yaml": CONFIG_MAP, **files}
    texts = {path: each if isinstance(each, str) else json.dumps(each) for path, each in everything.items()}
    tree = Tree.of({f"lab/{path}": text.encode() for path, text in {**texts, "unused.yaml": ""}.items()})
    return tree, files_read(tree, {"resources": ["lab"]}, "lab")


PATCH_TRANSFORMER = builtin("PatchTransformer", path="named")
# Each names the file "named", with the content given last.
WAYS = {
    "PatchTransformer": (*transformer("PatchTransformer", path="named"), MERGE_PATCH),
    "inline config": ({"transformers": [json.dumps(PATCH_TRANSFORMER)]}, {}, MERGE_PATCH),
    "a folder of configs": (
        {"transformers": ["configs"]},
        {"configs/kustomization.yaml": {"resources": ["it.yaml"]}, "configs/it.yaml": PATCH_TRANSFORMER},
        MERGE_PATCH,
    ),
    "PatchJson6902Transformer": (*transformer("PatchJson6902Transformer", path="named", target=TARGET), JSON_PATCH),
    "PatchStrategicMergeTransformer": (*transformer("PatchStrategicMergeTransformer", paths=["named"]), MERGE_PATCH),
    "ReplacementTransformer": (*transformer("ReplacementTransformer", replacements=[{"path": "named"}]), REPLACEMENT),
    "ValueAddTransformer": (
        *transformer("ValueAddTransformer", value="proof", targetFilePath="named"),
        {"targets": [{"fieldPath": "data/x"}]},
    ),
    "ConfigMapGenerator, files": (*generator("ConfigMapGenerator", files=["key=named"]), "proof"),
    "SecretGenerator, envs": (*generator("SecretGenerator", envs=["named"]), "proof=1"),
    "HelmChartInflationGenerator": (
        *with_chart(*generator("HelmChartInflationGenerator", name="own", chartHome="c", valuesFile="named"), "c"),
        {"x": "proof"},
    ),
    "helmCharts": (
        *with_chart({"helmCharts": [{"name": "own", "additionalValuesFiles": ["named"]}]}, {}, "charts"),
        {"x": "proof"},
    ),
    "helmChartInflationGenerator": (
        *with_chart(
            {"helmChartInflationGenerator": [{"chartName": "own", "chartHome": "c", "values": "named"}]}, {}, "c"
        ),
        {"x": "proof"},
    ),
    "patches": ({"patches": [{"path": "named"}]}, {}, MERGE_PATCH),
    "keys in another case": ({"Patches": [{"Path": "named"}]}, {}, MERGE_PATCH),
    "patchesStrategicMerge": ({"patchesStrategicMerge": ["named", json.dumps(MERGE_PATCH)]}, {}, MERGE_PATCH),
    "patchesJson6902": ({"patchesJson6902": [{"path": "named", "target": TARGET}]}, {}, JSON_PATCH),
    "replacements": ({"replacements": [{**REPLACEMENT, "sourceValue": "/bin"}, {"path": "named"}]}, {}, REPLACEMENT),
    "configMapGenerator": ({"configMapGenerator": [{"name": "b", "env": "named"}]}, {}, "x=proof"),
    "configurations": (
        {"configurations": ["named"], "namespace": "n1"},
        {},
        {"namespace": [{"path": "data/proof", "create": True}]},
    ),
}


@pytest.mark.parametrize(("fields", "files", "named"), WAYS.values(), ids=WAYS)
def test_kustomize_builds_from_the_copied_files_alone(renderers, tmp_path, fields, files, named):
    tree, paths = needed(fields, {**files, "named": named})
    assert paths == set(tree.paths) - {"lab/unused.yaml"}
    tree.export(paths, tmp_path)
    assert "proof" in str(load_all(run("kustomize", "build", "--enable-helm", tmp_path / "lab"), "built"))


@pytest.mark.parametrize(
    "fields",
    [
        {"crds": ["named"]},
        {"openapi": {"path": "named"}},
        {"validators": ["named"]},
        {"secretGenerator": [{"name": "b", "files": ["named"]}]},
    ],
)
def test_the_other_fields_that_name_a_file_are_followed(fields):
    _, paths = needed(fields, {"named": {}})
    assert "lab/named" in paths


@pytest.mark.parametrize(
    ("fields", "files"),
    [
        ({"patches": [{"path": "../../elsewhere"}]}, {}),
        transformer("PatchTransformer", path="../../elsewhere"),
        generator("ConfigMapGenerator", files=["key=/elsewhere"]),
        generator("HelmChartInflationGenerator", name="own", chartHome="../../elsewhere"),
    ],
)
def test_a_path_that_leaves_the_repository_is_an_error(fields, files):
    with pytest.raises(UsageError, match="elsewhere"):
        needed(fields, files)


@pytest.mark.parametrize(
    ("fields", "files", "key"),
    [
        (*generator("HelmChartInflationGenerator", name="own", configHome="plugins"), "configHome"),
        ({"helmChartInflationGenerator": [{"chartName": "own", "helmHome": "plugins"}]}, {}, "helmHome"),
    ],
)
def test_no_spelling_of_a_chart_may_bring_helm_plugins(fields, files, key):
    with pytest.raises(UsageError, match=key):
        needed(fields, files)
