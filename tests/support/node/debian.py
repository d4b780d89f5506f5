"""Debian's packages, unpacked into a folder. Nothing is installed, so no service starts and root is not needed."""

import platform
import subprocess
import tempfile
from pathlib import Path

from tests.support.processes import run


class NoPackages(Exception):
    """This machine cannot get Debian's packages. The text says why."""


def _is_debian_on_amd64():
    try:
        distribution = platform.freedesktop_os_release()["ID"]
    except OSError:
        return False
    return distribution == "debian" and platform.machine() == "x86_64"


def unpack(packages, into: Path):
    """Unpack these packages and all that they depend on, from this machine's sources, whatever it has installed."""
    if not _is_debian_on_amd64():
        raise NoPackages("this is not Debian on amd64")
    with tempfile.TemporaryDirectory(dir=into.parent) as scratch:
        for name in ("lists", "archives"):
            Path(scratch, name, "partial").mkdir(parents=True)
        Path(scratch, "status").touch()
        # The machine's hooks would act on the machine's own state, and only a file that is read last can clear them.
        Path(scratch, "apt.conf").write_text(f"""
            #clear APT::Update::Pre-Invoke;
            #clear APT::Update::Post-Invoke;
            #clear APT::Update::Post-Invoke-Success;
            Dir::State "{scratch}";
            Dir::State::status "{scratch}/status";
            Dir::Cache "{scratch}";
            Acquire::Retries "3";
            Acquire::Languages "none";
        """)
        apt = ["apt-get", "--config-file", f"{scratch}/apt.conf", "--quiet", "--yes"]
        # A source that is broken does not matter, unless the packages were to come from it.
        update = subprocess.run([*apt, "update"], capture_output=True, text=True)
        download = [*apt, "install", "--download-only", "--no-install-recommends", *packages]
        downloaded = subprocess.run(download, capture_output=True, text=True)
        if downloaded.returncode != 0:
            raise NoPackages(f"apt-get could not download them:\n{update.stderr}{downloaded.stderr}")
        for archive in sorted(Path(scratch, "archives").glob("*.deb")):
            run("dpkg-deb", "--extract", archive, into)
    # From Debian 13 on, packages count on these links.
    for name in ("bin", "sbin", "lib", "lib64"):
        if not (into / name).exists():
            (into / name).symlink_to(f"usr/{name}")


def command(root: Path, program):
    """The words that start an unpacked program with its own libraries, and not the machine's."""
    libraries = [root / "lib/x86_64-linux-gnu", root / "usr/lib/x86_64-linux-gnu"]
    return [libraries[0] / "ld-linux-x86-64.so.2", "--library-path", ":".join(map(str, libraries)), root / program]
