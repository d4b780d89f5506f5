"""What a gitgen.yaml from the remote may not change in a `watch` that runs.

Whoever started it chose the cluster, the branch, the forge that gets the token, and the files that are run or quoted.
Those files are read from the checkout, where a new path could name one that git has never held.
"""

from gitgen.config.schema import Config, ForgeConfig


def needing_a_restart(at_start: Config, new: Config) -> list[str]:
    """The keys in which the new one goes beyond the one that `watch` was started with."""
    old_forge = at_start.forge or ForgeConfig()
    new_forge = new.forge or ForgeConfig()
    goes_beyond = {
        "context": new.context != at_start.context,
        "engineContext": new.engine_context != at_start.engine_context,
        "branch": new.branch != at_start.branch,
        "forge.type": new_forge.type != old_forge.type,
        "forge.url": new_forge.url != old_forge.url,
        "templates": not _templates(new) <= _templates(at_start),
        "a rule's script": not _scripts(new) <= _scripts(at_start),
    }
    return [key for key, does in goes_beyond.items() if does]


def _templates(config: Config) -> set[str]:
    return set(filter(None, [config.templates.commit, config.templates.body]))


def _scripts(config: Config) -> set[str]:
    return {rule.script for release in config.releases for rule in release.policy.rules if rule.script}
