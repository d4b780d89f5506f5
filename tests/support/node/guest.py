"""The virtual machine. It reaches nothing but one port of the host's loopback, and the host reaches one of its own."""

import os
import re
import select
import shlex
import time
from pathlib import Path

from tests.support.node import debian
from tests.support.node.archives import tar
from tests.support.processes import Servers, until
from tests.support.repos import files_in

# Where the guest finds the API server, on qemu's own network.
API_ADDRESS = "10.0.2.100:443"
KERNEL_FLAGS = (
    "console=ttyS0 quiet panic=-1",
    # A busy host must not make the kernel take its timer for broken.
    "no_timer_check",
    # Go's programs take many very short naps, and each is dear under emulation. Coarse timers save a third of the work.
    "highres=off",
    "norandmaps mitigations=off init_on_alloc=0 cryptomgr.notests",
)
PATIENCE_SECONDS = 180
CLOCK_TOLERANCE_SECONDS = 0.1


class Guest(Servers):
    def __init__(self, folder, image, files, api_port, kubelet_port):
        super().__init__(folder)
        self.image = image
        self.files = files_in(Path(__file__).with_name("files")) | files
        self.api_port = api_port
        self.kubelet_port = kubelet_port

    def boot(self):
        (self.folder / "files.tar").write_bytes(tar(self.files))
        self.commands = self._pipe("shell.in")
        self.answers = self._pipe("shell.out")
        modules = self.image.host / "usr/lib/x86_64-linux-gnu/qemu"
        self.start("qemu", *self._qemu(), env={"QEMU_MODULE_DIR": str(modules)})
        self._answer("the boot")

    def __exit__(self, *_):
        super().__exit__()
        self.commands.close()
        self.answers.close()

    def _pipe(self, name):
        os.mkfifo(self.folder / name)
        return (self.folder / name).open("r+b", buffering=0)

    def _qemu(self):
        image = self.image
        relay = shlex.join([str(image.busybox), "nc", "127.0.0.1", str(self.api_port)])
        inward = f"hostfwd=tcp:127.0.0.1:{self.kubelet_port}-:{self.kubelet_port}"
        outward = f"guestfwd=tcp:{API_ADDRESS}-cmd:{relay}"
        machine = "-accel tcg -cpu Nehalem -smp 1 -m 2048 -nodefaults -no-user-config -display none -no-reboot"
        return [
            *debian.command(image.host, "usr/bin/qemu-system-x86_64"),
            *machine.split(),
            *("-L", image.host / "usr/share/qemu", "-L", image.host / "usr/share/seabios"),
            *("-kernel", image.kernel, "-initrd", image.initramfs, "-append", " ".join(KERNEL_FLAGS)),
            # With `snapshot`, what the guest writes goes to a temporary file.
            *("-drive", f"file={image.disk},format=raw,if=virtio,snapshot=on"),
            *("-drive", "file=files.tar,format=raw,if=virtio,readonly=on"),
            *("-netdev", f"user,id=net,restrict=on,ipv6=off,{inward},{outward}"),
            *("-device", "virtio-net-pci,netdev=net,romfile=", "-device", "virtio-rng-pci"),
            *("-serial", "file:console.log", "-serial", "pipe:shell"),
        ]

    def shell(self, command):
        """The output of one line of shell, run as the guest's root. It must succeed."""
        self.commands.write(f"{command}\n".encode())
        return self._answer(command)

    def _answer(self, what):
        said = b""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (end := re.search(rb"<exit (\d+)>\n$", said)):
            alive = self.running["qemu"].poll() is None
            assert alive and time.monotonic() < deadline, f"the guest gave no answer to {what}:\n{self._logs()}"
            if select.select([self.answers], [], [], 1)[0]:
                said += self.answers.read(65536)
        output = said[: end.start()].decode(errors="replace")
        assert end[1] == b"0", f"{what}: {output}"
        return output

    def _logs(self):
        return "\n".join(path.read_text(errors="replace")[-2000:] for path in sorted(self.folder.glob("*.log")))

    def clock_offset(self):
        """How many seconds the guest's clock is ahead of the host's, by the first reading that is quick enough."""

        def quick_reading():
            before = time.time()
            guests = float(self.shell("echo $EPOCHREALTIME"))
            after = time.time()
            return after - before < CLOCK_TOLERANCE_SECONDS and [guests - (before + after) / 2]

        return until(quick_reading, "a reading of the guest's clock")[0]

    def set_clock(self, offset):
        """Put the guest's clock this many seconds ahead of the host's."""

        def is_set():
            error = self.clock_offset() - offset
            if abs(error) < CLOCK_TOLERANCE_SECONDS:
                return True
            self.shell(f"/bin/date --set '{-error:+.3f} seconds'")
            return False

        until(is_set, "the guest's clock")
