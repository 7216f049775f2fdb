"""Headless Chromium and Firefox, driven with the standard library alone."""

import base64
import json
import os
import pathlib
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.request

BACKSPACE, TAB, ENTER, ESCAPE = "\ue003", "\ue004", "\ue007", "\ue00c"
END, HOME, LEFT, UP, RIGHT, DOWN = "\ue010", "\ue011", "\ue012", "\ue013", "\ue014", "\ue015"


def program(*names):
    for name in names:
        if shutil.which(name):
            return shutil.which(name)
    raise SystemExit(f"{names[0]} is not on PATH")


class Browser:
    """What is the same in every browser. A subclass starts one, and has these methods:

    command(name, **parameters) runs a WebDriver command.
    set_size(width, height) and prefer(scheme) set the page's surroundings.
    console() and requests() give the messages, and the addresses asked for, since the last call.
    close() ends the browser.
    """

    def open(self, address):
        self.command("Navigate", url=address)

    def evaluate(self, expression, *args):
        return self.command("ExecuteScript", script=f"return {expression}", args=args)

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
        self.settle()
        (identifier,) = self.find(selector, text).values()
        self.command("ElementClick", id=identifier)

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.command("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def settle(self):
        """Waits until the page has been told of a scroll or a new size, and has drawn itself."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def resize(self, width, height):
        self.set_size(width, height)
        while self.evaluate("[innerWidth, innerHeight]") != [width, height]:
            self.settle()
        self.settle()

    def go(self, steps):
        """Goes back or forward in the history."""
        self.evaluate("new Promise(done => (onpopstate = () => done(), history.go(arguments[0])))", steps)

    def in_sight(self, selector, text=""):
        """Whether all of the element can be seen: it is neither scrolled away, nor cut off, nor covered."""
        node = self.find(selector, text)
        left, top, right, bottom = (self.measure(selector, text, edge) for edge in ["left", "top", "right", "bottom"])
        shown = "arguments[0].contains(document.elementFromPoint(arguments[1], arguments[2]))"
        return self.evaluate(shown, node, left + 2, top + 2) and self.evaluate(shown, node, right - 2, bottom - 2)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.command("TakeScreenshot", full=False)))


class Chromium(Browser):
    """Driven through ChromeDriver, which speaks WebDriver over HTTP."""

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
    PATHS = {
        "Navigate": "/url",
        "Refresh": "/refresh",
        "SwitchToFrame": "/frame",
        "ExecuteScript": "/execute/sync",
        "ElementClick": "/element/{id}/click",
        "PerformActions": "/actions",
        "TakeScreenshot": "/screenshot",
    }

    def __init__(self):
        options = {
            "binary": program("chromium", "chromium-browser", "google-chrome"),
            "args": self.FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []),
        }
        self.driver = subprocess.Popen([program("chromedriver"), "--port=0"], stdout=subprocess.PIPE, text=True)
        try:
            started = (re.search(r"successfully on port (\d+)", line) for line in self.driver.stdout)
            self.base = f"http://127.0.0.1:{next(filter(None, started))[1]}/session"
            threading.Thread(target=self.driver.stdout.read, daemon=True).start()
            self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}
            self.base += "/" + self.call("", capabilities={"alwaysMatch": wanted})["sessionId"]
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

    def command(self, name, **parameters):
        method = "GET" if name == "TakeScreenshot" else "POST"
        return self.call(self.PATHS[name].format(**parameters), method, **parameters)

    def devtools(self, command, **params):
        return self.call("/goog/cdp/execute", cmd=command, params=params)

    def set_size(self, width, height):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        self.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def console(self):
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def requests(self):
        events = [json.loads(entry["message"])["message"] for entry in self.call("/se/log", type="performance")]
        return [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]


class Firefox(Browser):
    """Driven through Marionette, its own form of WebDriver, which needs no driver. A message is LENGTH:JSON."""

    PREFERENCES = {
        "marionette.port": 0,
        "network.dns.disabled": True,
        "network.proxy.type": 0,
    }

    def __init__(self):
        self.profile = tempfile.TemporaryDirectory()
        folder = pathlib.Path(self.profile.name)
        lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in self.PREFERENCES.items())
        (folder / "user.js").write_text("".join(lines))
        self.process = subprocess.Popen(
            [program("firefox-esr", "firefox"), "--headless", "--marionette", "--no-remote", "--profile", folder],
            # The variable lets scripts run in the browser's own window, which has the console and the page's frame.
            env={**os.environ, "HOME": self.profile.name, "MOZ_REMOTE_ALLOW_SYSTEM_ACCESS": "1"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            with socket.create_connection(("127.0.0.1", self.wait_for_port(folder)), timeout=120) as connection:
                self.stream = connection.makefile("rwb")
            self.receive()
            self.command("NewSession")
            self.command("SetWindowRect", width=1700, height=1300)
            self.in_window((pathlib.Path(__file__).parent / "firefox_log.js").read_text())
        except BaseException:
            self.close()
            raise

    def wait_for_port(self, folder):
        file = folder / "MarionetteActivePort"
        deadline = time.monotonic() + 120
        while not (file.exists() and file.read_text()):
            assert self.process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
            time.sleep(0.1)
        return int(file.read_text())

    def close(self):
        self.process.terminate()
        self.process.wait()
        self.profile.cleanup()

    def receive(self):
        length = b""
        while (digit := self.stream.read(1)).isdigit():
            length += digit
        assert length, "Firefox has ended"
        return json.loads(self.stream.read(int(length)))

    def call(self, name, **parameters):
        message = json.dumps([0, 1, name, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, f"{name} {parameters}: {error['message']}"
        return result.get("value")

    def command(self, name, **parameters):
        return self.call(f"WebDriver:{name}", **parameters)

    def in_window(self, script, *args):
        self.call("Marionette:SetContext", value="chrome")
        try:
            return self.command("ExecuteScript", script=script, args=args)
        finally:
            self.call("Marionette:SetContext", value="content")

    def set_size(self, width, height):
        """The window cannot be as narrow as a phone, but the page's frame in it can."""
        limits = f"min-width: {width}px; max-width: {width}px; min-height: {height}px; max-height: {height}px"
        self.in_window("gBrowser.selectedBrowser.style.cssText = arguments[0]", limits)

    def prefer(self, scheme):
        self.in_window("gBrowser.selectedBrowser.browsingContext.prefersColorSchemeOverride = arguments[0]", scheme)

    def console(self):
        return self.in_window("return window.pageLog.messages.splice(0)")

    def requests(self):
        return self.in_window("return window.pageLog.requests.splice(0)")


BROWSERS = {"chromium": Chromium, "firefox": Firefox}
