"""The limits that Kubernetes and Helm put on names, and the hashes that keep shortened names apart."""

import hashlib

DEFAULT_RETRY_NAME = "{{ release }}-retry{{ n }}"
HELM_NAME_LIMIT = 53
LABEL_LIMIT = 63


def short_hash(text: str, length: int) -> str:
    """The first hexadecimal digits of the text's SHA-256."""
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def label_value(name: str) -> str:
    """The name as a label can hold it. One that is too long is cut, and ends in a hash."""
    if len(name) <= LABEL_LIMIT:
        return name
    mark = f"-{short_hash(name, 8)}"
    return name[: LABEL_LIMIT - len(mark)] + mark
