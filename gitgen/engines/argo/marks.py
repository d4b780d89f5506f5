"""How Argo CD marks what it deploys."""

from gitgen.core.model import Identity

INSTANCE_LABEL = "argocd.argoproj.io/instance"


def marks_for(identity: Identity) -> tuple[str, ...]:
    """The marks that an Application's workloads may have: from the tracking annotation, or from a label."""
    name = identity.name
    # This is how Argo CD calls an Application outside its own namespace.
    qualified = f"{identity.namespace}_{name}"
    return f"argo:{name}", f"argo:{qualified}", f"instance:{name}", f"instance:{qualified}"
