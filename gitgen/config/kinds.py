"""The custom kinds of workload: the presets, and those that gitgen.yaml describes."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated

from msgspec import Meta, field

from gitgen.core.errors import UsageError
from gitgen.core.kinds import full_kind, shown_kind
from gitgen.core.model import Frozen
from gitgen.core.paths import parse_path

ConditionName = Annotated[str, Meta(min_length=1)]


class FieldTest(Frozen, frozen=True, forbid_unknown_fields=True):
    """A field of a workload's status, and the values of it that count."""

    path: str = field(name="field")
    values: Annotated[tuple[str | bool | int, ...], Meta(min_length=1)] = field(name="is")

    def __post_init__(self) -> None:
        top, *below = parse_path(self.path)
        if top != "status" or not below:
            raise UsageError(f'"{self.path}" is no field of a status; give one such as status.phase')

    @property
    def conditions(self) -> tuple[str, ...]:
        """The names of the conditions that stand for its values, one for each."""
        return tuple(map(self.condition_for, self.values))

    def condition_for(self, value: object) -> str:
        """The name of the condition that stands for one value. It is alike for `true` and "true"."""
        return f"{self.path} is {value if isinstance(value, str) else json.dumps(value, default=str)}"


Sign = ConditionName | FieldTest


def conditions_of(sign: Sign | None) -> tuple[str, ...]:
    """The names of the conditions of which any one gives this sign."""
    if sign is None:
        return ()
    return sign.conditions if isinstance(sign, FieldTest) else (sign,)


class ApiKind(Frozen, frozen=True, forbid_unknown_fields=True):
    """Where the API server keeps a custom kind."""

    api_version: Annotated[str, Meta(pattern=r"^[a-z0-9.-]+/[a-z0-9]+$")]
    kind: Annotated[str, Meta(pattern=r"^[A-Za-z0-9]+$")]
    plural: Annotated[str, Meta(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")] | None = None
    through: str | None = None  # a kind that stands between it and its Jobs or pods

    @property
    def full(self) -> str:
        """Its name with its group, which tells it from all others."""
        return full_kind(self.api_version, self.kind)

    @property
    def shown(self) -> str:
        """Its name in messages, and under `kinds`."""
        return shown_kind(self.full)

    @property
    def resource(self) -> str:
        """Its name in the API's paths."""
        return self.plural or f"{self.kind.lower()}s"


class Kind(ApiKind, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A workload kind, described by its conditions or by a field of its status."""

    passed: Sign
    failed: Sign
    cancelled: Sign | None = None

    def __post_init__(self) -> None:
        failures = (*conditions_of(self.failed), *conditions_of(self.cancelled))
        for name in conditions_of(self.passed):
            if name in failures:
                raise UsageError(f'for {self.kind}, "{name}" means both passed and not passed; take it out of one')

    @property
    def field_tests(self) -> list[FieldTest]:
        return [sign for sign in (self.passed, self.failed, self.cancelled) if isinstance(sign, FieldTest)]


def by_full_name(kinds: Iterable[ApiKind]) -> dict[str, ApiKind]:
    return {kind.full: kind for kind in kinds}


def called(name: str, kinds: Iterable[ApiKind]) -> list[ApiKind]:
    """The kinds that a name in gitgen.yaml can mean. It may have the group, or lack it."""
    return [kind for kind in kinds if name in (kind.full, kind.shown)]


PRESETS = by_full_name(
    [
        Kind("jobset.x-k8s.io/v1alpha2", "JobSet", passed="Completed", failed="Failed"),
        Kind("trainer.kubeflow.org/v1alpha1", "TrainJob", passed="Complete", failed="Failed", through="JobSet"),
        Kind("kubeflow.org/v1", "TFJob", passed="Succeeded", failed="Failed"),
        Kind("kubeflow.org/v1", "PyTorchJob", passed="Succeeded", failed="Failed"),
        Kind("kubeflow.org/v2beta1", "MPIJob", passed="Succeeded", failed="Failed"),
        # Each of these has a reader in `cluster.kinds`.
        ApiKind("k6.io/v1alpha1", "TestRun"),
        ApiKind("ray.io/v1", "RayJob", through="RayCluster"),
        ApiKind("sparkoperator.k8s.io/v1beta2", "SparkApplication"),
        ApiKind("batch.volcano.sh/v1alpha1", "Job"),
        ApiKind("workload.codeflare.dev/v1beta2", "AppWrapper"),
        ApiKind("argoproj.io/v1alpha1", "Workflow"),
    ]
)
# These hold a preset's pods, and are no workloads themselves.
PARTS = by_full_name([ApiKind("ray.io/v1", "RayCluster")])


def with_their_parts(used: Collection[str], known: Mapping[str, ApiKind]) -> tuple[ApiKind, ...]:
    """The known kinds among those used, and the kinds through which they make their pods."""
    kinds = [kind for name, kind in known.items() if name in used]
    candidates = (PARTS | dict(known)).values()
    parts = [part for kind in kinds if kind.through for part in called(kind.through, candidates)]
    return tuple(dict.fromkeys([*kinds, *parts]))
