"""Reading the options of `retry`."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from gitgen.core.errors import UsageError
from gitgen.core.paths import parse_path
from gitgen.core.patterns import SIGNATURE_PREFIX, Signatures, is_pattern, matching
from gitgen.core.request import Request, Setting
from gitgen.core.text import some
from gitgen.system.scalars import resolve
from gitgen.system.yaml_read import load_all

_SCENARIO_AND_SETTING = re.compile(rf"((?>{SIGNATURE_PREFIX}[0-9a-fA-F]+(?=:)|[^:=]+)):(?!/)(.*=.*)", re.DOTALL)


def parse_request(
    release: str | None,
    *,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    force: bool = False,
    settings: Iterable[str] = (),
    settings_for: Iterable[str] = (),
    chart: str | None = None,
) -> Request:
    """What the options ask for. Options that do not go together are an error."""
    request = Request(
        only=frozenset(only),
        skip=frozenset(skip),
        force=force,
        settings=(*map(parse_setting, settings), *map(parse_setting_for, settings_for)),
        chart=chart,
    )
    if force and not (release and request.only):
        raise UsageError("--force needs a RELEASE and --only, so that it cannot rerun more than you mean")
    _check_not_in_both(request.only, request.skip)
    return request


def with_matches(request: Request, scenarios: Signatures) -> Request:
    """The request for one release, with the scenarios that its patterns stand for.

    The patterns stay in it, so that an --only which matches nothing in this release still leaves everything out.
    """
    matched = matching(request.only, scenarios) - request.only
    skipped = matching(request.skip, scenarios)
    _check_not_in_both(request.only, skipped)
    settings = []
    for setting in request.settings:
        if setting.scenario and is_pattern(setting.scenario):
            settings.append(replace(setting, matched=matching([setting.scenario], scenarios)))
        else:
            settings.append(setting)
    only = request.only | (matched - skipped)
    return replace(request, only=only, matched=matched - skipped, skip=request.skip | skipped, settings=tuple(settings))


def _check_not_in_both(only: frozenset[str], skip: frozenset[str]) -> None:
    if in_both := only & skip:
        raise UsageError(f"{some(sorted(in_both))} is in both --only and --skip; choose one")


def named_scenarios(request: Request) -> frozenset[str]:
    """Every name and pattern that an option gives for scenarios."""
    set_for = {setting.scenario for setting in request.settings if setting.scenario}
    return request.only | request.skip | set_for


def parse_setting(text: str) -> Setting:
    """Read one `--set PATH=VALUE`."""
    path, equals, value_text = text.partition("=")
    if not equals:
        raise UsageError(f'--set takes PATH=VALUE, such as memory=1Gi or /image.tag=v2, not "{text}"')
    value = _parse_value(value_text, f"--set {path}")
    return Setting(parse_path(path.removeprefix("/")), value, value_text, from_root=path.startswith("/"))


def parse_setting_for(text: str) -> Setting:
    """Read one `--set-for SCENARIO:PATH=VALUE`."""
    parts = _SCENARIO_AND_SETTING.fullmatch(text)
    if parts is None:
        raise UsageError(f'--set-for takes SCENARIO:PATH=VALUE, such as send:memory=1Gi, not "{text}"')
    scenario, setting = parts.groups()
    return replace(parse_setting(setting), scenario=scenario)


def _parse_value(text: str, where: str) -> Any:
    """Read lists, maps and quoted text as YAML. Anything else is one plain value, even with a colon or a hash in it."""
    if not text:
        return ""
    if text.startswith(("[", "{", '"', "'")) and not text.startswith("{{"):
        return load_all(text, where)[0]
    return resolve(text)
