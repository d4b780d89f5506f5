"""Headless Chromium, driven by its DevTools protocol over a pipe."""

import base64
import itertools
import json
import os
import select
import shutil
import signal
import subprocess

from tests.support.processes import until
from tests.support.programs import need

PHONE = 390
DESKTOP = 1280
_LONGEST_SILENCE = 120  # it only keeps a broken test from hanging
# Chromium reads commands from descriptor 3, and answers on 4.
_WITH_PIPES = ("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh")
# What every expression may use.
_SHORTHANDS = """
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
const box = (each) => each.getBoundingClientRect();
const seen = (selector) => all(selector).filter((each) => each.checkVisibility());
const texts = (selector) => seen(selector).map((each) => each.textContent.trim().replace(/\\s+/g, " "));
"""


class Browser:
    """One tab. An error in a page's script fails the test."""

    def __init__(self, folder):
        program = next(filter(shutil.which, ("chromium", "chromium-browser", "google-chrome")), "chromium")
        need(program, how="install Chromium or Chrome")
        flags = ["--headless", "--no-first-run", "--remote-debugging-pipe", f"--user-data-dir={folder / 'profile'}"]
        flags += [f"--disable-{what}" for what in ("gpu", "quic", "background-networking", "component-update", "sync")]
        flags += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self._command = [*_WITH_PIPES, program, *flags]
        self._folder = folder
        self._ids = itertools.count(1)
        self._unread = b""
        self._tab = {}

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with (self._folder / "chromium.log").open("w") as log:
            self._process = subprocess.Popen(self._command, stderr=log, start_new_session=True, **pipes)
        try:
            target = self.call("Target.createTarget", url="about:blank")
            self._tab = self.call("Target.attachToTarget", flatten=True, **target)
            self.call("Runtime.enable")
            self.call("Page.enable")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with self._process:
            os.killpg(self._process.pid, signal.SIGKILL)

    def call(self, method, **params):
        """The result of one command of the protocol."""
        command = {"id": next(self._ids), "method": method, "params": params, **self._tab}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while True:
            message = self._receive()
            assert message.get("method") != "Runtime.exceptionThrown", message
            if message.get("id") == command["id"]:
                assert "error" not in message, message
                return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            is_ready, _, _ = select.select([self._process.stdout], [], [], _LONGEST_SILENCE)
            data = self._process.stdout.read(2**20) if is_ready else b""
            assert data, f"Chromium does not answer: {(self._folder / 'chromium.log').read_text()}"
            self._unread += data
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def visit(self, url, width=DESKTOP):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False)
        self.value("window.isLeft = true")
        self.call("Page.navigate", url=url)
        self.wait_for("!window.isLeft && document.readyState === 'complete'")

    def show(self, page, width=DESKTOP, query=""):
        """Open a page's text as a file."""
        file = self._folder / f"page-{next(self._ids)}.html"
        file.write_text(page)
        self.visit(file.as_uri() + query, width)

    def value(self, expression):
        """What an expression gives, or the promise that it gives."""
        script = f"{{{_SHORTHANDS}{expression}}}"
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, expression):
        return until(lambda: self.value(expression), expression)

    def texts(self, selector):
        """The text of each element that is not hidden."""
        return self.value(f"texts({json.dumps(selector)})")

    def type(self, selector, text):
        """Type over what a field holds."""
        self.value(f"const field = one({json.dumps(selector)}); field.focus(); field.select()")
        self.call("Input.insertText", text=text)

    def screenshot(self, file, **clip):
        """Picture the whole page, or the part of it at `x` and `y` with a `width` and a `height`."""
        whole = self.call("Page.getLayoutMetrics")["cssContentSize"]
        shot = self.call("Page.captureScreenshot", captureBeyondViewport=True, clip={**whole, **clip, "scale": 1})
        file.write_bytes(base64.b64decode(shot["data"]))


def ask(folder, page, script, widths, query=""):
    """What a function of the page's window gives at each width."""
    answers = []
    with Browser(folder) as browser:
        for width in widths:
            browser.show(page, width, query)
            answers.append(browser.value(f"({script})(window)"))
    return answers
