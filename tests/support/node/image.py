"""qemu, a kernel and the guest's disk. They are built once, and never written again, so guests can share them."""

import hashlib
import lzma
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from filelock import FileLock

from tests.support.node import debian
from tests.support.node.archives import container_images
from tests.support.processes import run
from tests.support.repos import ROOT

HOST_PACKAGES = ("qemu-system-x86", "linux-image-cloud-amd64", "busybox-static", "e2fsprogs")
# Only the `date` of coreutils can move a clock by a part of a second.
GUEST_PACKAGES = ("containerd", "crun", "busybox-static", "coreutils")
# In the order in which they load. Those that the kernel has built in have no file.
MODULES = """virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_blk failover net_failover
    virtio_net virtio-rng overlay"""
# The first is the image of charts/stress.
IMAGES = {
    "docker.io/library/busybox:1.37": ["sh"],
    "localhost/pause:1": ["sh", "-c", "trap exit TERM; sleep 1000000 & wait"],
}
# The second disk is a tar file of all that is particular to one guest.
FIRST_PROCESS = """#!/busybox sh
set -e
for module in /modules/*; do /busybox insmod $module; done
/busybox mkdir -p /dev /disk
/busybox mount -t devtmpfs dev /dev
/busybox mount -t ext4 -o noatime,nobarrier /dev/vda /disk
/busybox tar -xf /dev/vdb -C /disk
exec /busybox switch_root /disk /init
"""


@dataclass(frozen=True)
class Image:
    folder: Path

    @property
    def host(self):
        """Where the packages for the host are unpacked."""
        return self.folder / "host"

    @property
    def busybox(self):
        return self.host / "bin/busybox"

    @property
    def kernel(self):
        return next(self.host.glob("boot/vmlinuz-*"))

    @property
    def initramfs(self):
        return self.folder / "initramfs"

    @property
    def disk(self):
        return self.folder / "disk"


def built_image():
    """The image for this kubelet and this recipe. The first caller builds it, while any other waits."""
    cache = Path(os.environ.get("GITGEN_NODE_CACHE") or ROOT / ".node").resolve()
    cache.mkdir(parents=True, exist_ok=True)
    kubelet = Path(shutil.which("kubelet"))
    image = Image(cache / _fingerprint(kubelet))
    with FileLock(cache / "lock"):
        if not image.folder.exists():
            unfinished = cache / "unfinished"
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            _build(Image(unfinished), kubelet)
            unfinished.rename(image.folder)
    return image


def _fingerprint(kubelet):
    recipe = [Path(__file__).with_name(name) for name in ("image.py", "debian.py", "archives.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in [*recipe, kubelet])).hexdigest()[:12]


def _build(image, kubelet):
    debian.unpack(HOST_PACKAGES, image.host)
    _build_initramfs(image)
    _build_disk(image, kubelet)


def _build_initramfs(image):
    root = image.folder / "early"
    (root / "modules").mkdir(parents=True)
    shutil.copy(image.busybox, root)
    (root / "init").write_text(FIRST_PROCESS)
    (root / "init").chmod(0o755)
    for number, name in enumerate(MODULES.split()):
        for module in (image.host / "lib/modules").rglob(f"{name}.ko*"):
            content = lzma.decompress(module.read_bytes()) if module.suffix == ".xz" else module.read_bytes()
            (root / f"modules/{number:02}-{name}.ko").write_bytes(content)
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    cpio = [image.busybox, "cpio", "-o", "-H", "newc", "-F", image.initramfs]
    subprocess.run(cpio, input=names, cwd=root, text=True, capture_output=True, check=True)
    shutil.rmtree(root)


def _build_disk(image, kubelet):
    root = image.folder / "guest"
    debian.unpack(GUEST_PACKAGES, root)
    shutil.copy(kubelet, root / "usr/bin")
    applets = {f"bin/{name}": PurePosixPath("busybox") for name in run(image.busybox, "--list").split()}
    files = {"bin": None, "tmp": None, **applets, "bin/busybox": image.busybox.read_bytes()}
    (root / "images.tar").write_bytes(container_images(IMAGES, files))
    mke2fs = debian.command(image.host, "sbin/mke2fs")
    settings = {"MKE2FS_CONFIG": str(image.host / "etc/mke2fs.conf")}
    run(*mke2fs, "-q", "-t", "ext4", "-O", "^has_journal", "-m", "0", "-d", root, image.disk, "2G", env=settings)
    image.disk.chmod(0o444)
    shutil.rmtree(root)
