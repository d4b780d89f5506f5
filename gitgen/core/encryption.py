"""Recognising what SOPS has encrypted. gitgen never decrypts it, and never copies it."""

from typing import Any

from gitgen.core.paths import leaves

_START = "ENC[AES256_GCM,"


def is_encrypted(data: Any) -> bool:
    """Whether a text, or any text in a tree, holds ciphertext."""
    return any(isinstance(value, str) and _START in value for _, value in leaves(data))
