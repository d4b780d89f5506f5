"""Reading the options of `retry`."""

from msgspec.structs import replace

from gitgen.core.errors import UsageError
from gitgen.core.paths import parse_path
from gitgen.core.policy import Setting
from gitgen.system.scalars import resolve
from gitgen.system.yaml_read import load_all


def parse_setting(text: str) -> Setting:
    path, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f'--set takes PATH=VALUE, such as memory=1Gi or /image.tag=v2, not "{text}"')
    # Lists, maps and quoted text are YAML. Anything else is one plain value, even with a colon or a hash in it.
    if value.startswith(("[", "{", '"', "'")) and not value.startswith("{{"):
        parsed = load_all(value, f"--set {path}")[0]
    else:
        parsed = value and resolve(value)
    return Setting(parse_path(path.removeprefix("/")), parsed, value, from_root=path.startswith("/"))


def parse_setting_for(text: str) -> Setting:
    name, colon, rest = text.partition(":")
    if not (name and colon and "=" in rest) or "=" in name or rest.startswith("/"):
        raise UsageError(f'--set-for takes SCENARIO:PATH=VALUE, such as send:memory=1Gi, not "{text}"')
    return replace(parse_setting(rest), scenario=name)
