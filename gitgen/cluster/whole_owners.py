"""Custom resources that have no reader of their own, so that only gitgen.yaml can say which fields matter."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from gitgen.cluster.metadata import Object
from gitgen.cluster.objects import Condition, Owner, OwnerSpec, OwnerStatus
from gitgen.config.kinds import ApiKind, Kind
from gitgen.core.paths import get_path, parse_path


class WholeOwner(Object, frozen=True):
    """A custom resource with its whole status, which may hold anything. Only `as_owner` reads that."""

    spec: OwnerSpec = OwnerSpec()
    status: Any = None


def as_owner(item: Owner | WholeOwner, *kinds: ApiKind) -> Owner:
    """The object with only what gitgen reads, and a condition for each field test of `kinds` that holds.

    So a snapshot keeps no value of a tested field that gitgen.yaml does not list.
    """
    if isinstance(item, Owner):
        return item
    status = _usual_fields(item.status)
    conditions = list(status.conditions or ())
    for kind in kinds:
        if isinstance(kind, Kind):
            conditions += _tests_that_hold(item, kind)
    return Owner(item.metadata, item.spec, replace(status, conditions=tuple(dict.fromkeys(conditions))))


def _usual_fields(status: Any) -> OwnerStatus:
    """Read the fields that most kinds have. One that this kind gives another type is left out."""
    usual = {}
    for field in msgspec.structs.fields(OwnerStatus):
        with suppress(msgspec.ValidationError):
            usual[field.name] = msgspec.convert(get_path(status, (field.encode_name,)), field.type)
    return OwnerStatus(**usual)


def _tests_that_hold(item: WholeOwner, kind: Kind) -> Iterator[Condition]:
    for test in kind.field_tests:
        name = test.condition_for(get_path({"status": item.status}, parse_path(test.path)))
        if name in test.conditions:
            yield Condition(name, "True", reason=name)
