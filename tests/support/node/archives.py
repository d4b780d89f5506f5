"""Tar files, and container images made of them."""

import hashlib
import io
import json
import tarfile
from pathlib import PurePosixPath


def tar(files):
    """An archive of executable files, by name. A value is the content, a path to link to, or None for a folder."""
    written = io.BytesIO()
    with tarfile.open(fileobj=written, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if content is None:
                member.type = tarfile.DIRTYPE
                archive.addfile(member)
            elif isinstance(content, PurePosixPath):
                member.type = tarfile.SYMTYPE
                member.linkname = str(content)
                archive.addfile(member)
            else:
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return written.getvalue()


def container_images(commands, files):
    """What `docker save` would write for images that share one layer of `files`. `commands` is by image name."""
    layer = tar(files)
    layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    saved = {"layer.tar": layer}
    manifest = []
    for number, (name, command) in enumerate(commands.items()):
        process = {"Cmd": command, "Env": ["PATH=/bin"]}
        config = {"architecture": "amd64", "os": "linux", "config": process, "rootfs": layers}
        saved[f"{number}.json"] = json.dumps(config).encode()
        manifest.append({"Config": f"{number}.json", "RepoTags": [name], "Layers": ["layer.tar"]})
    return tar({**saved, "manifest.json": json.dumps(manifest).encode()})
