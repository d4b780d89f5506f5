"""Each retry of a generated chart is either refused, or is whole and disturbs nothing.

`make charts` tries many more charts, and `make charts SEED=7 EXAMPLES=1` tries one again.
"""

import os
from collections import Counter
from copy import deepcopy

import pytest

from tests.support import samples
from tests.support.generated.cases import Case, Engine, generate
from tests.support.generated.faults import Fault, Kind, faults, is_excused
from tests.support.generated.files import SECRET
from tests.support.generated.relations import identity_of
from tests.support.generated.trial import Trial
from tests.support.layouts import BASE, OWN, PARENT
from tests.support.repos import Ran

pytestmark = pytest.mark.usefixtures("renderers")

FIRST_SEED = int(os.environ.get("CHARTS_SEED", "0"))
USUAL_EXAMPLES = 24
EXAMPLES = int(os.environ.get("CHARTS_EXAMPLES", USUAL_EXAMPLES))
# A third of the charts are harmless, so this asks for some of the others too.
FAIR_SHARE = 0.4


def test_a_retry_is_refused_or_is_whole_and_disturbs_nothing(tmp_path):
    outcomes = []
    for seed in range(FIRST_SEED, FIRST_SEED + EXAMPLES):
        outcome = Trial(generate(seed), tmp_path / str(seed)).run()
        outcomes.append(outcome)
        if outcome.faults:
            print(f"\n{outcome}\n  again: make charts SEED={seed} EXAMPLES=1\n  files: {tmp_path / str(seed)}/ops")
    committed = sum(outcome.committed > 0 for outcome in outcomes)
    print(f"\n{committed} of {EXAMPLES} charts got a retry")
    charts_by_fault = Counter()
    for outcome in outcomes:
        charts_by_fault.update({str(fault.kind) for fault in outcome.faults})
    if charts_by_fault:
        pytest.fail(f"Charts by kind of fault: {dict(charts_by_fault)}", pytrace=False)
    if EXAMPLES >= USUAL_EXAMPLES:
        assert committed >= FAIR_SHARE * EXAMPLES


# The rest shows that each of the oracle's checks can fail, on retries that are written by hand.

RETRY = "soak-retry1"
ONLY_ALPHA = {"scenarios": samples.entries("alpha")}
RICH = Case(
    part_names=(
        "own Secret",
        "own account, role and binding",
        "own policy",
        "own server",
        "waits for a seed Job",
        "patch of every Job",
    )
)


@pytest.fixture(scope="module")
def by_hand(tmp_path_factory, renderers):
    """The request for a retry of alpha, and the releases before and after a sound one."""
    trial = Trial(RICH, tmp_path_factory.mktemp("by-hand"))
    request = trial.fail(["alpha"])
    before = trial.releases()
    base = trial.repo.yaml(BASE)
    retry = samples.helm_release(RETRY, path=OWN, values=ONLY_ALPHA, postRenderers=base["spec"]["postRenderers"])
    trial.repo.commit({BASE: (base, retry)})
    return request, before, trial.releases()


def find(objects, identity):
    (item,) = (item for item in objects if identity_of(item) == identity)
    return item


def without(identity):
    return lambda after: after[RETRY].remove(find(after[RETRY], identity))


def copied(identity):
    return lambda after: after[RETRY].append(find(after["soak"], identity))


def edited(identity, path, value, release=RETRY):
    def edit(after):
        holder = find(after[release], identity)
        *parents, last = path.split(".")
        for key in parents:
            holder = holder[key]
        holder[last] = value

    return edit


def test_the_oracle_accepts_a_sound_retry(by_hand):
    assert faults(*by_hand) == set()


@pytest.mark.parametrize(
    ("spoil", "kind"),
    [
        (copied("gamma"), Kind.RERUNS_HEALTHY),
        (without("alpha"), Kind.OMITS_FAILED),
        (without("own-secret"), Kind.LACKS_OBJECT),
        (without("seed"), Kind.LACKS_OBJECT),
        (without("db-settings"), Kind.LACKS_OBJECT),
        (edited("own-secret", "data", {"another": ""}), Kind.LACKS_OBJECT),
        (without("db"), Kind.LACKS_SERVER),
        (edited("own-policy", "spec.podSelector.matchLabels", {"release": "none"}), Kind.NOT_SELECTED),
        (edited("binding", "subjects", [{"name": "soak-run"}]), Kind.LACKS_ROLE),
        (edited("role", "rules", [{"resourceNames": ["soak-state"]}]), Kind.LACKS_ROLE),
        (edited("alpha", "spec.template.spec.nodeSelector", {}), Kind.LACKS_PATCH),
        (edited("alpha", "metadata.name", "a" * 64), Kind.INVALID),
        (copied("own-secret"), Kind.TAKES_OBJECT),
        (edited("db-address", "spec.selector", {"role": "db"}), Kind.SELECTS_OTHERS),
        (edited("gamma", "spec.backoffLimit", 1, release="soak"), Kind.CHANGES_OTHERS),
        (lambda after: after.pop(RETRY), Kind.NOT_DEPLOYED),
    ],
)
def test_the_oracle_finds_a_retry_that(by_hand, spoil, kind):
    request, before, after = deepcopy(by_hand)
    spoil(after)
    assert kind in {fault.kind for fault in faults(request, before, after)}


@pytest.mark.parametrize(
    ("code", "written", "kinds"),
    [
        (3, {}, {Kind.NEEDLESS_REFUSAL}),
        (3, {"left-over": ""}, {Kind.NEEDLESS_REFUSAL, Kind.UNCLEAN_REFUSAL}),
        (0, {}, {Kind.NO_ANSWER}),
    ],
)
def test_the_oracle_finds_a_command_that_makes_no_retry_of_a_harmless_chart(tmp_path, code, written, kinds):
    trial = Trial(Case(engine=Engine.ARGO), tmp_path)

    def misbehave(*_arguments, **_options):
        trial.repo.write(written)
        return Ran(code, "", "")

    trial.repo.gitgen = misbehave
    assert {fault.kind for fault in trial.run().faults} == kinds


@pytest.mark.parametrize(
    ("kind", "claim", "source", "excused"),
    [
        (Kind.TAKES_OBJECT, "it shares no object", SECRET, True),
        (Kind.TAKES_OBJECT, "it shares no object", "another Secret", False),
        (Kind.LACKS_OBJECT, "it has all that it needs", SECRET, True),
        (Kind.LACKS_OBJECT, "it shares no object", SECRET, False),
        (Kind.RERUNS_HEALTHY, "Helm renders exactly 1 scenario", SECRET, False),
    ],
)
def test_only_a_claim_about_the_fault_excuses_it_and_none_excuses_a_rerun(kind, claim, source, excused):
    assert is_excused(Fault(kind, ""), [{"check": claim, "reason": source}]) is excused


@pytest.mark.parametrize("engine", Engine)
def test_the_oracle_renders_a_pinned_retry_from_its_own_commit(tmp_path, engine):
    trial = Trial(Case(engine=engine), tmp_path)
    repo = trial.repo
    if engine is Engine.FLUX:
        pinned = {"sourceRef": {"kind": "GitRepository", "name": "pinned"}}
        release = samples.helm_release(RETRY, path=OWN, template=pinned, values=ONLY_ALPHA)
        retry = (samples.source(name="pinned", ref={"commit": repo.head}), release)
        repo.write({PARENT: samples.kustomization("source.yaml", "soak.yaml", "retry.yaml")})
    else:
        source = samples.git_source(path="charts/own", revision=repo.head, valuesObject=ONLY_ALPHA)
        retry = samples.application(RETRY, source=source)
    repo.commit({"lab/apps/retry.yaml": retry, "charts/own/templates/0.yaml": ""})
    releases = trial.releases()
    assert releases["soak"] == []
    assert [identity_of(item) for item in releases[RETRY]] == ["alpha"]
