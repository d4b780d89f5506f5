"""Reading files as people save them, and writing them whole or not at all."""

import codecs
import json
import os
import secrets
from pathlib import Path

from gitgen.core.errors import UsageError

MOST_FILE_BYTES = 64 * 2**20


def decode(data: bytes, where: str) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32. JSON and YAML tell these apart by the same rule."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{where}:{line}: this is not {error.encoding.upper()} text; save the file as UTF-8") from None


def encode_like(text: str, original: bytes) -> bytes:
    """The text in the encoding of the original, with a byte-order mark if that has one."""
    encoding = json.detect_encoding(original)
    if encoding not in ("utf-16", "utf-32"):
        return text.encode(encoding)
    # These two would write in this machine's byte order, and not in the file's.
    byte_order = "le" if original.startswith(codecs.BOM_LE) else "be"
    return f"\ufeff{text}".encode(f"{encoding}-{byte_order}")


def check_size(size: int, where: str, most: int = MOST_FILE_BYTES) -> None:
    if size > most:
        raise UsageError(f"{where} is larger than the limit of {most // 2**20} MiB; split it or make it smaller")


def read_bytes(path: Path, most: int = MOST_FILE_BYTES) -> bytes:
    """Read a file or a pipe of at most that many bytes."""
    try:
        check_size(path.stat().st_size, str(path), most)
        with path.open("rb") as file:
            # A pipe has no size to check beforehand, and may never end.
            data = file.read() if path.is_file() else file.read(most + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; check the path") from None
    check_size(len(data), str(path), most)
    return data


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file so that no reader ever sees a part of it."""
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            path.write_bytes(data)
            return
        scratch.write_bytes(data)
        os.replace(scratch, path)
    except OSError as error:
        scratch.unlink(missing_ok=True)
        raise UsageError(f"cannot write {path}: {error.strerror}; check the folder and the free space") from None
