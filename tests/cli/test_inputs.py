"""Files as people really save them, files that are wrong, and files that are too much."""

import json

import pytest

from gitgen.core.errors import UsageError
from tests.support import samples
from tests.support.golden import golden, worded
from tests.support.kubernetes import write_kubeconfig
from tests.support.repos import Repo, to_yaml
from tests.support.samples import CONFIG, USUAL, entries

BASE, PARENT = "lab/apps/soak.yaml", "lab/apps/kustomization.yaml"
SAVED = {
    "a BOM": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16, from PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "UTF-32 with no mark": lambda text: text.encode("utf-32-le"),
    "empty documents": lambda text: f"---\n# nothing\n---\n{text}---\n".encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "non-ASCII comments": lambda text: f"# données, 日本語\n{text}".encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_every_file_saved_another_way_gives_the_clean_result(plain, renderers, save):
    values = {"scenarios": entries("a", "b", "c", env={"NOTE": "naïve ✓"})}
    base = samples.application(source=samples.git_source(valueFiles=["/lab/values.yaml"]))
    files = {CONFIG: samples.config(), BASE: base, "lab/values.yaml": values}
    objects = samples.jobs(options={"argo": True}, a="error", b="running", c="pass")
    clean = plain({**samples.STRESS, **files}, objects).proof()
    odd = plain(
        {**samples.STRESS, **{name: save(to_yaml(content)) for name, content in files.items()}}, objects
    ).proof()
    assert clean["scenarios"] == odd["scenarios"] == ["a"]
    assert clean["diff"] == odd["diff"]


def test_a_dump_saved_another_way_gives_the_clean_result(repo, tmp_path):
    clean = repo.status()
    for save in SAVED.values():
        (tmp_path / "dump").write_bytes(save(to_yaml(tuple(USUAL))))
        assert repo.status("--snapshot", tmp_path / "dump") == clean


def test_a_retry_is_committed_to_a_kustomization_in_its_own_encoding(repo):
    text = "\ufeff# resources: of the lab\r\nresources:\r\n- soak.yaml\r\n"
    repo.commit({PARENT: text.encode("utf-16-be")})
    assert repo.retry() == ["a"]
    assert (repo.root / PARENT).read_bytes() == f"{text}- soak-retry1\r\n".encode("utf-16-be")


def test_a_patch_transformers_file_is_part_of_the_build(plain, renderers):
    transformer = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "owner"}}
    files = {
        PARENT: samples.kustomization("soak.yaml", transformers=["owner.yaml"]),
        "lab/apps/owner.yaml": {**transformer, "path": "patch.yaml", "target": {"kind": "HelmRelease"}},
        "lab/apps/patch.yaml": "- {op: add, path: /metadata/annotations, value: {owner: qa}}\n",
    }
    assert plain({**samples.flux_files(), **files}, USUAL).proof()["scenarios"] == ["a"]


def test_json_dumps_as_a_stream_or_in_utf_16(repo, tmp_path):
    for data in (
        "\n".join(map(json.dumps, USUAL)).encode(),
        json.dumps({"kind": "List", "items": USUAL}).encode("utf-16"),
    ):
        (tmp_path / "dump").write_bytes(data)
        assert repo.status("--snapshot", tmp_path / "dump") == repo.status()


def test_yml_anchors_merge_keys_and_odd_paths(make, renderers):
    base = to_yaml(samples.helm_release(values="SLOT")).replace(
        "SLOT", "{scenarios: [&a {name: a, memory: 1Gi}, {<<: *a, name: b}]}"
    )
    folder = "mon équipe/-lab [1]"
    files = {
        f"{folder}/gitgen.yml": samples.config({"manifest": "my apps/soak.yml"}),
        f"{folder}/my apps/soak.yml": base,
    }
    repo = make(
        {**samples.STRESS, **files, f"{folder}/my apps/kustomization.yml": samples.kustomization("soak.yml")},
        samples.jobs(a="pass", b="error"),
        name="le dépôt",
    )
    assert repo.retry() == ["b"]
    assert repo.yaml(f"{folder}/my apps/soak-retry1/values.yaml") == {"scenarios": [{"name": "b", "memory": "1Gi"}]}
    assert len(repo.gitgen("history", "-o", "json").json["retries"][0]["commit"]) == 40


def test_a_clone_with_autocrlf_keeps_its_line_ends(repo):
    repo.git("config", "core.autocrlf", "true")
    (repo.root / PARENT).unlink()
    repo.git("checkout", PARENT)
    repo.retry()
    assert (repo.root / PARENT).read_bytes().endswith(b"- soak.yaml\r\n- soak-retry1\r\n")
    assert repo.git("status", "--porcelain") == ""


HEAD = "version: 1\nreleases:\n  - manifest: apps/soak.yaml\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
BAD = {
    "an unknown key": {CONFIG: HEAD + "policy:\n  maxRetrys: 2\n"},
    "an unknown cause": {CONFIG: HEAD + "policy:\n  rules:\n    - when: {cause: [oomm]}\n"},
    "a wrong type": {CONFIG: HEAD + "policy: {maxRetries: many}\n"},
    "no cap": {CONFIG: HEAD + "policy: {rules: [{grow: [{path: m}]}]}\n"},
    "a bad duration": {CONFIG: HEAD + "policy: {stuckAfter: soon}\n"},
    "a bad pattern": {CONFIG: HEAD + "policy: {rules: [{when: {log: '('}}]}\n"},
    "a repeated key": {CONFIG: HEAD + "version: 1\n"},
    "a later version": {CONFIG: HEAD.replace("1", "2")},
    "an empty file": {CONFIG: ""},
    "tabs": {CONFIG: HEAD.replace("  ", "\t")},
    "Latin-1": {CONFIG: b"# caf\xe9\n"},
    "no configuration": {CONFIG: None},
    "no manifest": {BASE: None},
    "duplicate scenarios": samples.flux_files(entries("a", "b", "a")),
    "a wrong path": samples.flux_files(release={"scenarios": {"path": "cases"}}),
    "a wrong key": samples.flux_files(release={"scenarios": {"key": "id"}}),
    "an alias bomb": {CONFIG: BOMB},
    "deep nesting": {BASE: "[" * 200},
    "a huge matrix": samples.flux_files([{"name": "a", "copies": 10**9}]),
}


def test_bad_input_is_one_clear_message(plain):
    lines = []
    for name, files in BAD.items():
        with pytest.raises(UsageError) as raised:
            plain({**samples.flux_files(), **files}, USUAL).proof()
        assert "\n" not in str(raised.value)
        lines.append(f"{name}:\n  {raised.value}\n")
    golden("bad-input.txt", "".join(lines))


def test_bad_input_exits_with_2_and_changes_nothing(make):
    repo = make({**samples.flux_files(), **BAD["an unknown key"]}, USUAL)
    (line,) = repo.refuses("retry", code=2).splitlines()
    assert f"{CONFIG}:5" in line


def test_a_file_past_the_size_limit_is_refused(make):
    repo = make(samples.flux_files(), USUAL)
    with (repo.root / CONFIG).open("ab") as file:
        file.truncate(65 * 2**20)
    worded("bad-input/a-file-that-is-too-large", repo.gitgen("status", code=2).err.replace(str(repo.root), "<clone>"))


def test_no_repository_and_an_unknown_release(make, tmp_path):
    worded("bad-input/no-repository", Repo(tmp_path).gitgen("status", code=2).err.replace(str(tmp_path), "<folder>"))
    worded("bad-input/an-unknown-release", make(samples.flux_files()).refuses("retry", "saok", code=2))


def test_no_name_becomes_an_option_or_a_template(repo, tmp_path):
    repo.publish(tmp_path / "remote.git")
    option = f"--upload-pack=touch {tmp_path}/ran"
    repo.refuses("retry", f"--chart={option}", code=2)
    repo.git("checkout", "-q", "--detach")
    repo.write({CONFIG: samples.config(branch=option)})
    repo.refuses("retry", "--push", code=2)
    assert not (tmp_path / "ran").exists()
    repo.write({CONFIG: samples.config()})
    repo.retry("--set", "env.X={{ 6 * 7 }}: $(id) #1")
    assert repo.yaml("lab/apps/soak-retry1/values.yaml")["scenarios"][0]["env"] == {"X": "{{ 6 * 7 }}: $(id) #1"}


def test_secrets_stay_out_of_output_messages_and_records(make, renderers):
    env = {"DB_PASSWORD": "hunter2", "URL": "amqp://me:hunter2@broker/x"}
    repo = make(samples.flux_files(entries("a", env=env)), samples.job("a", "error"))
    flags = ("--set", "env.API_TOKEN=hunter2", "--set", "env.DB_PASSWORD=hunter2b")
    said = repo.gitgen("retry", "--dry-run", *flags).out + repo.gitgen("retry", *flags).out + repo.gitgen("history").out
    assert "hunter2" not in said + repo.git("log") + repo.text("lab/apps/soak-retry1/retry.yaml")
    repo.git("remote", "add", "origin", "http://me:hunter2@127.0.0.1:1/ops.git")
    assert "hunter2" not in repo.refuses("retry", "--push", "--verbose", code=4)


@pytest.mark.parametrize("odd", ["[" * 700 + "]" * 700, "9" * 5000], ids=["deep", "long"])
def test_a_dump_with_an_absurd_value_is_one_clear_message(repo, odd):
    made, pod = samples.job("a", "error")
    made["spec"]["template"]["spec"]["containers"][0] |= {"image": "busybox", "args": "ODD"}
    dump = repo.see(made, pod)
    dump.write_text(dump.read_text().replace('"ODD"', odd))
    said = repo.refuses("retry", code=2).replace(str(dump), "<dump>")
    worded("bad-input/remedy-for-an-absurd-dump", said.split(". ")[-1])


@pytest.mark.parametrize(("command", "says"), [("sh", "token has expired"), ("no-such-plugin", "no-such-plugin")])
def test_an_exec_plugin_that_fails_is_named_as_the_cause(repo, tmp_path, command, says):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": command}
    plugin["args"] = ["-c", "echo token has expired >&2; exit 1"]
    repo.use(write_kubeconfig(tmp_path / "exec", {"server": "http://127.0.0.1:9"}, {"exec": plugin}))
    message = repo.refuses("status", code=4)
    assert says in message
    worded(f"bad-input/the-exec-plugin-{command}", message.replace(str(tmp_path), "<folder>"))
