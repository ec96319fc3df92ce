"""Headless Chromium, driven over its debugging pipe. It can resolve no host."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest

FLAGS = [
    "--headless",
    "--no-sandbox",  # containers have no user namespaces
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]


class Tab:
    def __init__(self, process):
        self.process, self.events, self.session, self.calls, self.unread = process, [], {}, 0, b""
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        return self.wait(lambda reply: reply.get("id") == self.calls)["result"]

    def wait(self, until):
        while True:
            while b"\0" not in self.unread:
                self.unread += self.process.stdout.read1(1 << 22) or pytest.fail("Chromium stopped")
            text, _, self.unread = self.unread.partition(b"\0")
            self.events.append(json.loads(text))
            if until(self.events[-1]):
                return self.events[-1]

    def open(self, path, width):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        if not self.seen("Page.loadEventFired"):
            self.wait(lambda event: event.get("method") == "Page.loadEventFired")

    def evaluate(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]


@contextmanager
def chromium(profile):
    program = shutil.which("chromium") or pytest.skip("needs Debian's chromium")
    # It reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program, *FLAGS, f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()
