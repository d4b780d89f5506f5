"""How Flux marks what it deploys."""

from gitgen.core.model import Identity


def marks_for(identity: Identity) -> tuple[str, ...]:
    """The marks that a HelmRelease's workloads may have: from Helm's annotations, or from Flux's labels."""
    return f"helm:{identity.target_namespace}/{identity.release_name}", f"flux:{identity.namespace}/{identity.name}"
