"""What a retry runs beyond its record, as text."""

from collections.abc import Sequence

from gitgen.views.strays import StrayStatus, warnings_of

_MOST_COMMANDS = 5


def stray_lines(strays: Sequence[StrayStatus]) -> list[str]:
    """The warnings, and the commands that stop what still runs."""
    lines = [f"Warning: {warning}" for warning in warnings_of(strays)]
    commands = [stray.stop_command for stray in strays if stray.stop_command]
    if commands:
        lines.append("Nobody reviewed that work. Let it end, or stop it:")
        lines += [f"  {command}" for command in commands[:_MOST_COMMANDS]]
    if len(commands) > _MOST_COMMANDS:
        lines.append(f"  `-o json` has the commands for {len(commands) - _MOST_COMMANDS:,} more.")
    return lines
