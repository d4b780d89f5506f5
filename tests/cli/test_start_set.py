"""`start --set` edits the layer that decides a value, leaves the rest of the file alone, and proves that it arrives."""

import pytest

from gitgen import api
from gitgen.core.errors import UsageError
from gitgen.core.refusals import RefusalKind
from gitgen.retry.request import parse_setting
from gitgen.runs.arrival import check_arrival
from gitgen.runs.new_values import changed_values, with_settings
from tests.support.golden import worded
from tests.support.layouts import BASE, PARENT, SECRET, SYNC, config_map, from_map
from tests.support.merges import ABC, TEMPLATE, flux_base, template, under_argo, under_flux
from tests.support.repos import to_yaml
from tests.support.samples import CONFIG, application, config, flux_sync, git_source, jobs, kustomization

pytestmark = pytest.mark.usefixtures("renderers")

TAGGED = template("-{{ $.Values.run }}", args="[{{ .tag | default $.Values.image.tag | quote }}]")
DEFAULTS = {"charts/own/values.yaml": "image: {tag: old}\nargs: [x]\n"}
FIRST = {"run": 1, **ABC}
ENDED = jobs(a="pass", b="pass", c="pass")
MORE = "lab/apps/more.yaml"
LOWER = {"lab/values.yaml": "run: 1\nimage: {tag: lower}\nscenarios: [{name: a}]\n"}


def flux_base_with(values, spec):
    """A HelmRelease whose values come last."""
    base = flux_base(values, **spec)
    base["spec"]["values"] = base["spec"].pop("values")
    return base


def flux(text="", files=None, values=FIRST, **spec):
    """A base whose inline values end with this text."""
    base = to_yaml(flux_base_with(values, spec)) + "".join(f"    {line}\n" for line in text.splitlines())
    more = {PARENT: kustomization("soak.yaml", "more.yaml")} if files and MORE in files else {}
    return {**under_flux(TAGGED), **DEFAULTS, BASE: base, **more, **(files or {})}


def argo(text, files=LOWER):
    """A base whose `helm` is this text."""
    base = to_yaml(application(narrow=None, source=git_source(path="charts/own", HELM="x")))
    helm = "".join(f"      {line}\n" for line in ["valueFiles: [/lab/values.yaml]", *text.splitlines()])
    return {**under_argo(TAGGED), **DEFAULTS, **files, BASE: base.replace("      HELM: x\n", helm)}


def target(text, kind="ConfigMap"):
    entry = {"kind": kind, "name": "v", "valuesKey": "nightly", "targetPath": "image.tag"}
    holder = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: v, namespace: stress}}\ndata:\n  nightly: {text}\n"
    return flux(files={MORE: holder}, valuesFrom=[entry])


def patched(patch):
    patches = [{"target": {"kind": "HelmRelease"}, "patch": patch}]
    return flux("image: {tag: lower}", {PARENT: kustomization("soak.yaml", patches=patches)})


def on_a_shared_base():
    """The tag is in a kustomize base, and the overlay has a patch of its own."""
    patch = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: soak, namespace: stress}\n"
    files = flux("image: {tag: shared}")
    return {
        **files,
        CONFIG: config({"manifest": "../base/soak.yaml", "overlay": "apps"}),
        "base/soak.yaml": files[BASE],
        "base/kustomization.yaml": kustomization("soak.yaml"),
        PARENT: kustomization("../../base", patches=[{"path": "soak.yaml"}]),
        BASE: patch + "spec:\n  values: {run: 1}\n",
    }


IN_A_MAP = {MORE: config_map("v", {"image": {"tag": "v1"}})}
FROM_A_MAP = {"valuesFrom": [from_map("v")]}
TAG = "image.tag=1.10"
# The files, what is set, the one file that changes, and how its text does.
EDITS = {
    "plain": (flux("image:\n  tag: v1  # nightly\n\n# end"), TAG, BASE, "v1  #", '"1.10"  #'),
    "quoted": (flux("image: {tag: 'v1', x: v1}"), f"/{TAG}", BASE, "'v1'", "'1.10'"),
    "was a number": (flux("image: {tag: 1.9}"), TAG, BASE, "1.9", '"1.10"'),
    "whole": (flux("image: {tag: 1.9}"), "image.tag=2.0", BASE, "1.9", '"2.0"'),
    "stays a number": (flux("size: 3"), "size=4", BASE, "size: 3", "size: 4"),
    "a date": (flux("x: {a: b}"), "x.tag=20260105", BASE, "{a: b}", '{a: b, tag: "20260105"}'),
    "odd text": (flux("image: {tag: v1}"), "image.tag=a, b: c #d", BASE, "v1}", '"a, b: c #d"}'),
    "empty": (flux("image:\n  tag:\n  x: y"), TAG, BASE, "tag:", 'tag: "1.10"'),
    "anchor": (flux("image: {tag: &tag v1}\nsidecar: *tag"), TAG, BASE, "&tag v1", '&tag "1.10"'),
    "alias": (flux("sidecar: &tag v1\nimage: {tag: *tag}"), TAG, BASE, "*tag", '"1.10"'),
    "item": (flux("args: [p, q]"), "args[1]=r", BASE, "[p, q]", "[p, r]"),
    "list": (flux("args: [p, q]"), "args=[p]", BASE, "[p, q]", "[p]"),
    "chart's own": (flux("x: y"), TAG, BASE, "x: y\n", 'x: y\n    image:\n      tag: "1.10"\n'),
    "config map": (flux(files=IN_A_MAP, **FROM_A_MAP), TAG, MORE, "tag: v1", "tag: '1.10'"),
    "inline wins": (flux("image: {tag: v1}", IN_A_MAP, **FROM_A_MAP), TAG, BASE, "v1}", '"1.10"}'),
    "target path": (target("night1"), TAG, MORE, "night1", '"1.10"'),
    "patch": (patched("- {op: add, path: /spec/values/image/tag, value: night1}\n"), TAG, PARENT, "night1", '"1.10"'),
    "shared base": (on_a_shared_base(), TAG, BASE, "{run: 1}", '{run: 1, image: {tag: "1.10"}}'),
    "values file": (argo(""), TAG, "lab/values.yaml", "lower", '"1.10"'),
    "values object": (argo("valuesObject: {image: {tag: v1}}"), TAG, BASE, "v1}", '"1.10"}'),
    "values text": (argo("values: |\n  image:\n    tag: v1 # x"), TAG, BASE, "v1 #", '"1.10" #'),
    "parameter": (argo("parameters: [{name: image.tag, value: 'v1'}]"), TAG, BASE, "'v1'", "'1.10'"),
    "parameter stays text": (argo("parameters: [{name: image.tag, value: v1}]"), "image.tag=2", BASE, "v1}", '"2"}'),
}


@pytest.mark.parametrize("case", EDITS)
def test_the_layer_that_decides_is_edited_and_nothing_else_changes(plain, case):
    files, setting, file, old, new = EDITS[case]
    release = plain(files).release
    text = release.built.tree.text(file)
    assert text.count(old) == 1
    edited = with_settings(release, [parse_setting(setting)])
    assert {path: data.decode() for path, data in edited.files.items()} == {file: text.replace(old, new)}


def test_two_values_in_a_file_from_windows_and_one_that_is_set_already(plain):
    files = flux("image: {tag: v1}\nsize: 1\nsame: x")
    text = "\ufeff" + files[BASE].replace("\n", "\r\n")
    release = plain({**files, BASE: text.encode()}).release
    edited = with_settings(release, [parse_setting(each) for each in (TAG, "size=2", "same=x", "password=hunter2")])
    wanted = text.replace("v1}", '"1.10"}').replace("size: 1", "size: 2") + "    password: hunter2\r\n"
    assert edited.files == {BASE: wanted.encode()}
    worded("start/changed-values", "\n".join(map(str, changed_values(release, edited.release))))


SUBSTITUTED = {SYNC: flux_sync(postBuild={"substitute": {"TAG": "v1"}})}
REFUSED = {
    "the-run-number": (flux(), "run=7"),
    "null": (flux(), "image.tag=null"),
    "a-secret-decides": (target("x", "Secret"), TAG),
    "a-variable-decides": (flux("image:\n  tag: ${TAG}", SUBSTITUTED), TAG),
    "an-item-of-the-charts-list": (flux(), "args[0]=y"),
    "within-a-scalar": (flux("image: busybox"), TAG),
    "a-map-of-two-layers": (flux("image: {x: y}", IN_A_MAP, **FROM_A_MAP), "image={z: 1}"),
    "misspelt": (flux(), "image.tga=1.10"),
    "not-from-the-root": (flux(values={"run": 1, "scenarios": [{"name": "a", "size": 1}]}), "size=2"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_value_that_cannot_be_set_or_would_not_arrive_is_an_error_that_says_why(plain, case):
    files, text = REFUSED[case]
    release = plain(files).release
    with pytest.raises(UsageError, match=r"^--set ") as raised:
        arrival(release, text)
    worded(f"start/cannot-set-{case}", str(raised.value))


def arrival(release, text):
    setting = parse_setting(text)
    return check_arrival(release, with_settings(release, [setting]).release, setting.path)


def test_the_charts_own_value_arrives_and_a_random_render_proves_nothing(plain):
    assert arrival(plain(flux()).release, "image.tag=old").doubt is None
    random = {TEMPLATE: template("-{{ $.Values.run }}", args="[{{ randAlpha 20 | quote }}]")}
    assert arrival(plain(flux(files=random)).release, TAG).doubt


def test_tonights_image_is_in_the_commit_and_the_history_and_is_never_dropped_in_silence(make):
    scenarios = [{"name": "a"}, {"name": "b", "tag": "pinned"}, {"name": "c"}]
    repo = make(flux("image: {tag: '1.9'}", values={"run": 1, "scenarios": scenarios}), ENDED)
    before = repo.head
    repo.refuses("start", "soak", "--set", "image.tga=1.10", code=2)
    result = api.start(api.Scope(repo.root, release="soak", snapshot=repo.cluster_flags[1]), settings=[TAG])
    assert repo.git("rev-parse", "HEAD~") == before
    worded("start/set", repo.git("log", "-1", "--format=%B").partition("\nGitgen-")[0] + "\n".join(result.advice))
    assert len(result.not_checked) == 1  # that the engine is ready, which this snapshot does not show
    repo.gitgen("verify", "--against", before)

    (event,) = repo.gitgen("history", "-o", "json").json["events"]
    assert event["changes"] == [{"path": "/image.tag", "from": "1.9", "to": "1.10"}]
    assert "/image.tag: 1.9 -> 1.10" in repo.gitgen("history").out
    assert repo.gitgen("start", "soak", "--set", TAG, "-o", "json").json["changes"] == []
    repo.refuses("start", "soak", "--set", "image.tag=1.11", kind=RefusalKind.NOT_ENDED)


@pytest.mark.parametrize(("spec", "flags"), [({"valuesFrom": [SECRET]}, []), ({}, ["--no-render"])])
def test_it_is_said_when_the_arrival_could_not_be_checked(make, spec, flags):
    repo = make(flux(**spec), ENDED)
    (change,) = repo.gitgen("start", "soak", "--set", TAG, *flags, "-o", "json").json["changes"]
    worded(f"start/arrival-not-checked{''.join(flags)}", str(change["notChecked"][-1]))
