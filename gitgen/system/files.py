"""Reading files as people save them, and writing them whole or not at all."""

import codecs
import os
import secrets
from pathlib import Path

from gitgen.core.errors import UsageError

MOST_FILE_BYTES = 64 * 2**20
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
]


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """The byte-order mark, if any, and the encoding."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding
    return b"", "utf-16-be" if data[:1] == b"\0" else "utf-16-le" if data[1:2] == b"\0" else "utf-8"


def decode(data: bytes, where: str) -> str:
    mark, encoding = encoding_of(data)
    try:
        return data[len(mark) :].decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{where}:{line}: this is not {encoding.upper()} text; save the file as UTF-8") from None


def encode_like(text: str, original: bytes) -> bytes:
    mark, encoding = encoding_of(original)
    return mark + text.encode(encoding)


def check_size(size: int, where: str, most: int = MOST_FILE_BYTES) -> None:
    if size > most:
        raise UsageError(f"{where} is larger than the limit of {most // 2**20} MiB; split it or make it smaller")


def read_bytes(path: Path, most: int = MOST_FILE_BYTES) -> bytes:
    try:
        check_size(path.stat().st_size, str(path), most)
        with path.open("rb") as file:
            data = file.read(most + 1) if not path.is_file() else file.read()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; check the path") from None
    check_size(len(data), str(path), most)
    return data


def write_atomically(path: Path, data: bytes) -> None:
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
