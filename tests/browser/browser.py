"""Headless Chromium, driven through ChromeDriver's WebDriver protocol with the standard library alone."""

import base64
import json
import os
import re
import shutil
import subprocess
import threading
import urllib.error
import urllib.request

BACKSPACE, TAB, ENTER, ESCAPE = "\ue003", "\ue004", "\ue007", "\ue00c"
END, HOME, LEFT, UP, RIGHT, DOWN = "\ue010", "\ue011", "\ue012", "\ue013", "\ue014", "\ue015"

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def program(*names):
    for name in names:
        if shutil.which(name):
            return shutil.which(name)
    raise SystemExit(f"{names[0]} is not on PATH")


class Browser:
    def __init__(self):
        options = {
            "binary": program("chromium", "chromium-browser", "google-chrome"),
            "args": FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []),
        }
        self.driver = subprocess.Popen([program("chromedriver"), "--port=0"], stdout=subprocess.PIPE, text=True)
        try:
            started = (re.search(r"successfully on port (\d+)", line) for line in self.driver.stdout)
            self.base = f"http://127.0.0.1:{next(filter(None, started))[1]}/session"
            threading.Thread(target=self.driver.stdout.read, daemon=True).start()
            self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}
            self.base += "/" + self.call("", capabilities={"alwaysMatch": wanted})["sessionId"]
            self.resize(1440, 900)
        except BaseException:
            self.driver.terminate()
            raise

    def close(self):
        try:
            self.call("", method="DELETE")
        finally:
            self.driver.terminate()
            self.driver.wait()

    def call(self, path, method="POST", **body):
        data = json.dumps(body).encode() if method == "POST" else None
        try:
            with self.opener.open(urllib.request.Request(self.base + path, data, method=method), timeout=120) as reply:
                return json.load(reply)["value"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{body or path}: {json.load(error)['value']['message']}") from None

    def devtools(self, command, **params):
        return self.call("/goog/cdp/execute", cmd=command, params=params)

    def resize(self, width, height):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        self.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def open(self, path):
        self.call("/url", url=path.as_uri())

    def evaluate(self, expression, *args):
        return self.call("/execute/sync", script=f"return {expression}", args=args)

    def texts(self, selector):
        return self.evaluate("[...document.querySelectorAll(arguments[0])].map(node => node.textContent)", selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def cells(self, selector):
        """The texts of the children of each element."""
        return self.evaluate(
            "[...document.querySelectorAll(arguments[0])].map(row => [...row.children].map(cell => cell.textContent))",
            selector,
        )

    def find(self, selector, text=""):
        """The first element whose text starts with `text`."""
        found = self.evaluate(
            "[...document.querySelectorAll(arguments[0])].find(node => node.textContent.startsWith(arguments[1]))",
            selector,
            text,
        )
        assert found, f"no {selector} starts with {text!r}"
        return found

    def measure(self, selector, text, dimension):
        return self.evaluate("arguments[0].getBoundingClientRect()[arguments[1]]", self.find(selector, text), dimension)

    def style(self, selector, text, name):
        return self.evaluate("getComputedStyle(arguments[0])[arguments[1]]", self.find(selector, text), name)

    def click(self, selector, text=""):
        (identifier,) = self.find(selector, text).values()
        self.call(f"/element/{identifier}/click")

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def console(self):
        """The messages since the last call."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def requests(self):
        """The addresses asked for since the last call."""
        events = [json.loads(entry["message"])["message"] for entry in self.call("/se/log", type="performance")]
        return [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("/screenshot", method="GET")))
