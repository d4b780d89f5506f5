"""`start` finds the run number wherever a base keeps it, and changes nothing else."""

import pytest

from gitgen.config.schema import ReleaseConfig
from gitgen.core.errors import UsageError
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.renders import Renders
from gitgen.picking.release import load
from gitgen.runs.run_number import raise_run_number
from gitgen.system.tree import Tree
from tests.support import samples
from tests.support.layouts import BASE, OWN, PARENT, TWO, from_map
from tests.support.repos import to_yaml

SCENARIOS = "scenarios: [{name: a}]"
CONFIG_MAP = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: v, namespace: stress}\ndata:\n"


def flux(more, **spec):
    """A HelmRelease whose spec goes on with this text."""
    return to_yaml(samples.helm_release(path=OWN, **spec)) + more


def argo(helm):
    """An Application whose source has this text under `helm`."""
    source = samples.git_source(path="charts/own")
    lines = "".join(f"      {line}\n" for line in helm.splitlines())
    return to_yaml(samples.application(source=source)) + f"    helm:\n{lines}"


def patched(patch):
    kustomization = samples.kustomization("soak.yaml", patches=[{"target": {"kind": "HelmRelease"}}])
    return to_yaml(kustomization) + f"  patch: |\n    {patch}\n"


def release_of(files, run_path="run", encoding="utf-8", defaults="{}"):
    files = {
        **samples.chart(samples.job_template(), values=defaults),
        PARENT: samples.kustomization("soak.yaml"),
        **files,
    }
    texts = {path: content if isinstance(content, str) else to_yaml(content) for path, content in files.items()}
    tree = Tree.of({path: text.encode(encoding if path == BASE else "utf-8") for path, text in texts.items()})
    checkout = Checkout(tree, (samples.URL,), frozenset(["main"]), tree_at=lambda *_: tree, renders=Renders())
    return load(checkout, ReleaseConfig(manifest=BASE, run_path=run_path), lambda *_: None)


def numbered(files, number):
    return {path: text.replace("<N>", number) for path, text in files.items()}


# <N> stands for the run number. Every other 9 must stay as it is.
LAYOUTS = {
    "a block": {BASE: flux(f"  values:\n    warmUp: 9\n    run:   <N>  # run: 9\n    {SCENARIOS}\n")},
    "quoted": {BASE: flux(f"  values:\n    'run': \"<N>\"\n    {SCENARIOS}\n")},
    "brackets": {BASE: flux(f"  values: {{dry: {{run: 9}}, run: <N>, {SCENARIOS}}}\n")},
    "JSON": {BASE: flux('  values: {"run":<N>,"scenarios":[{"name":"a"}]}\n')},
    "Windows line ends": {BASE: flux(f"  values:\n    run: <N>\n    {SCENARIOS}\n").replace("\n", "\r\n")},
    "a ConfigMap": {
        BASE: flux(f"{CONFIG_MAP}  values.yaml: |\n    run: <N>\n", values=TWO, valuesFrom=[from_map("v")])
    },
    "a ConfigMap's quoted text": {
        BASE: flux(
            f"{CONFIG_MAP}  values.yaml: \"x: 9\\nz: {{run: 8}}\\n'run': <N>\"\n",
            values=TWO,
            valuesFrom=[from_map("v")],
        )
    },
    "a targetPath": {
        BASE: flux(
            f"{CONFIG_MAP}  run: '<N>'\n",
            values=TWO,
            valuesFrom=[{**from_map("v"), "valuesKey": "run", "targetPath": "run"}],
        )
    },
    "a patch": {
        BASE: flux(f"  values: {{run: 9, {SCENARIOS}}}\n"),
        PARENT: patched("- {op: add, path: /spec/values/run, value: <N>}"),
    },
    "Argo CD's valuesObject": {BASE: argo(f"valuesObject:\n  run: <N>\n  {SCENARIOS}")},
    "Argo CD's values": {BASE: argo(f"values: |\n  run: <N>\n  {SCENARIOS}")},
    "Argo CD's parameters": {BASE: argo(f"valuesObject: {{{SCENARIOS}}}\nparameters:\n- name: run\n  value: '<N>'")},
    "an anchor": {BASE: flux(f"  values:\n    run: &run9 <N>\n    {SCENARIOS}\n")},
    "a tag": {BASE: flux(f"  values:\n    run: !!str <N>\n    {SCENARIOS}\n")},
    "the next line": {BASE: flux(f"  values:\n    run:  # 9\n      <N>\n    {SCENARIOS}\n")},
    "folded text": {BASE: flux(f"  values:\n    run: >-\n      <N>\n    {SCENARIOS}\n")},
    "a targetPath's quoted text": {
        BASE: flux(
            f"{CONFIG_MAP}  run: '\"<N>\"'\n",
            values=TWO,
            valuesFrom=[{**from_map("v"), "valuesKey": "run", "targetPath": "run"}],
        )
    },
    "a generator's literal": {
        BASE: flux("", values=TWO, valuesFrom=[{**from_map("v"), "valuesKey": "run", "targetPath": "run"}]),
        PARENT: to_yaml(samples.kustomization("soak.yaml", namespace="stress"))
        + "configMapGenerator:\n- {name: v, literals: [dry=9, run=<N>], options: {disableNameSuffixHash: true}}\n",
    },
    "a parameter in braces": {BASE: argo(f'valuesObject: {{{SCENARIOS}}}\nparameters: [{{value: "<N>", name: run}}]')},
    "Argo CD's valueFiles": {BASE: argo("valueFiles: [/v.yaml]"), "v.yaml": f"run: <N>\n{SCENARIOS}\n"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_run_number_changes(renderers, layout):
    files = LAYOUTS[layout]
    next_run = raise_run_number(release_of(numbered(files, "9")), may_add=False)
    assert next_run.number == 10
    assert next_run.files == {path: text.replace("<N>", "10").encode() for path, text in files.items() if "<N>" in text}


@pytest.mark.parametrize(
    ("old", "new", "number"),
    [
        ("01", "2", 2),
        ("07", "8", 8),  # 08 is no octal number, so parsers disagree on it
        ("010", "9", 9),
        ("08", "9", 9),
        ("+1", "2", 2),
        ("1.0", "2", 2),
        ("1_000", "1001", 1001),
        ('"01"', '"02"', 2),
        ("'099'", "'100'", 100),
    ],
)
def test_a_number_is_raised_however_it_is_spelled(old, new, number):
    files = LAYOUTS["a block"]
    next_run = raise_run_number(release_of(numbered(files, old)), may_add=True)
    assert (next_run.number, next_run.files) == (number, {BASE: numbered(files, new)[BASE].encode()})


def test_a_parameter_may_lose_its_leading_zero():
    files = LAYOUTS["a parameter in braces"]
    next_run = raise_run_number(release_of(numbered(files, "09")), may_add=False)
    assert next_run.files == {BASE: numbered(files, "10")[BASE].encode()}


@pytest.mark.parametrize(
    ("old", "new", "followers"),
    [
        ("run: &run 1, seed: *run", "run: &run 2, seed: *run", ["seed"]),
        ("workers: &one 1, run: *one", "workers: &one 1, run: 2", []),
        ("dry: {run: &one '1'}, run: *one", "dry: {run: &one '1'}, run: '2'", []),
    ],
)
def test_an_alias_of_the_number_follows_it_and_what_it_is_an_alias_of_stays(old, new, followers):
    files = {BASE: flux(f"  values: {{<N>, {SCENARIOS}}}\n")}
    next_run = raise_run_number(release_of(numbered(files, old)), may_add=True)
    assert next_run.files == {BASE: numbered(files, new)[BASE].encode()}
    assert next_run.followers == followers


def test_a_number_that_a_variable_gives_is_neither_overwritten_nor_written_twice():
    sync = samples.flux_sync(postBuild={"substitute": {"NIGHT": "1"}})
    release = release_of({**numbered(LAYOUTS["a block"], "${NIGHT}"), "sync.yaml": sync})
    assert release.base.helm_values["run"] == 1
    with pytest.raises(UsageError, match="where to raise"):
        raise_run_number(release, may_add=True)


@pytest.mark.parametrize(
    ("old", "new", "run_path"),
    [
        ("  values: {}\n", "  values: {run: 5}\n", "run"),
        ("  values:\n", "  values: {run: 5}\n", "run"),
        ("  values: {scenarios: []}\n", "  values: {run: 5, scenarios: []}\n", "run"),
        ("  values:\n    build:\n      tag: a\n", "  values:\n    build:\n      tag: a\n      id: 5\n", "build.id"),
    ],
)
def test_the_charts_number_joins_values_of_any_shape(old, new, run_path):
    release = release_of({BASE: flux(old)}, run_path, defaults=f"run: 4\nbuild: {{id: 4}}\n{SCENARIOS}")
    assert raise_run_number(release, may_add=False).files == {BASE: flux(new).encode()}


def test_a_number_in_values_files_is_overridden_since_flux_would_not_read_them_again():
    template = {"valuesFiles": ["lab/values.yaml"]}
    release = release_of({BASE: flux("", template=template), "lab/values.yaml": f"run: 4\n{SCENARIOS}\n"})
    assert raise_run_number(release, may_add=False).files == {
        BASE: flux("", template=template).replace("\nspec:\n", "\nspec:\n  values:\n    run: 5\n").encode()
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_keeps_its_encoding(encoding):
    files = LAYOUTS["a block"]
    next_run = raise_run_number(release_of(numbered(files, "9"), encoding=encoding), may_add=False)
    assert next_run.files == {BASE: numbered(files, "10")[BASE].encode(encoding)}


def test_run_path_may_lead_into_the_values():
    files = {BASE: flux(f"  values:\n    id: 9\n    build: {{id: <N>}}\n    {SCENARIOS}\n")}
    next_run = raise_run_number(release_of(numbered(files, "9"), "build.id"), may_add=False)
    assert next_run.files == {BASE: numbered(files, "10")[BASE].encode()}


def test_a_number_that_only_the_chart_has_is_written_beside_the_other_values():
    release = release_of({BASE: flux(f"  values:\n    {SCENARIOS}\n")}, defaults="run: 4")
    assert raise_run_number(release, may_add=False).files == {
        BASE: flux(f"  values:\n    run: 5\n    {SCENARIOS}\n").encode()
    }


def test_a_base_without_values_gets_a_number_only_if_it_may():
    release = release_of({BASE: flux("")}, defaults=SCENARIOS)
    assert raise_run_number(release, may_add=True).files == {
        BASE: flux("").replace("\nspec:\n", "\nspec:\n  values:\n    run: 2\n").encode()
    }
    with pytest.raises(UsageError, match="runPath"):
        raise_run_number(release, may_add=False)


@pytest.mark.parametrize("value", ["1.5", "-1", "true", "first", "[1]"])
def test_a_value_that_is_no_whole_number_is_not_raised(value):
    with pytest.raises(UsageError, match="runPath"):
        raise_run_number(release_of({BASE: flux(f"  values: {{run: {value}, {SCENARIOS}}}\n")}), may_add=True)
