"""Headless Chromium, and the dashboard as its user sees it."""

import json
import os
import shutil
import time

from harness import PATIENCE_SECONDS
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--no-proxy-server",
         # These spare the start of a process for each page, and pages of the browser's own.
         "--disable-site-isolation-trials", "--disable-extensions", "--disable-smooth-scrolling",
         "--disable-features=BackForwardCache,RenderDocument,ProactivelySwapBrowsingInstance,"
         "SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
DESKTOP, PHONE = (1280, 900), (320, 640)
MOST_TABS = 40


def start_chromium(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    options.add_experimental_option("perfLoggingPrefs", {"enablePage": False})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.origin = None
        self.expected_failures = []  # words of the console's lines about failed requests

    def open(self, origin, view="", size=DESKTOP, scheme="light"):
        self.origin = origin
        self.emulate(size, scheme)
        self.driver.get(f"{origin}/#{view}")
        self.wait(lambda: self.text("#connection") not in ("", "Connecting"))
        return self

    def emulate(self, size, scheme="light"):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def close(self):
        """Asserts a clean console, and that no request went to another origin."""
        self.driver.get("about:blank")
        lines = [entry["message"] for entry in self.driver.get_log("browser")
                 if not entry["message"].startswith("chrome://")]  # the browser's own first tab
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        assert not [line for line in lines if "Failed to load resource" not in line
                    or not any(words in line for words in self.expected_failures)], lines
        urls = {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"
                and event["params"]["documentURL"].startswith(self.origin)}
        assert f"{self.origin}/v1/status" in urls
        assert not [url for url in urls if not url.startswith((f"{self.origin}/", "data:"))], urls

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (outcome := condition()):
            assert time.monotonic() < deadline, f"never held, on a page of:\n{self.text('body')}"
            time.sleep(0.01)
        return outcome

    def texts(self, selector):
        """Of the elements that are shown, each with its white space as single spaces."""
        return self.run("""return [...document.querySelectorAll(arguments[0])]
            .filter(it => it.checkVisibility())
            .map(it => it.innerText.replace(/\\s+/g, " ").trim())""", selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def await_text(self, selector, *parts):
        self.wait(lambda: any(all(part in text for part in parts) for text in self.texts(selector)))

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        self.wait(lambda: self.texts(selector))
        self.find(selector).click()

    def click_twice(self, selector, gap_seconds):
        """At one place on the screen, whatever has come to lie there by the second. The events
        carry their times, which a busy machine would stretch."""
        self.wait(lambda: self.texts(selector))
        x, y = self.run("""const box = arguments[0].getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2]""", self.find(selector))
        start = time.time()
        for moment in start, start + gap_seconds:
            self.wait(lambda moment=moment: time.time() >= moment)
            for kind in "mousePressed", "mouseReleased":
                self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {
                    "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1,
                    "timestamp": moment})

    def type(self, selector, *keys):
        """Replaces what the field holds."""
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, *keys)

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    @property
    def focused(self):
        """What a screen reader calls the element with the focus."""
        return self.driver.switch_to.active_element.accessible_name.strip()

    def tab_to(self, name):
        for _ in range(MOST_TABS):
            if self.focused == name:
                return
            self.press(Keys.TAB)
        raise AssertionError(f"Tab does not reach {name}")

    def poll(self):
        """Polls now, as the page's timer would within a second."""
        self.driver.execute_async_script(
            "import('./web/feed.js').then(it => it.refresh()).then(arguments[0])")

    def overflow_px(self):
        return self.run("""return Math.max(...[document.documentElement,
            document.querySelector("dialog")].map(it => it.scrollWidth - it.clientWidth))""")

    def unnamed_controls(self):
        nodes = self.driver.execute_cdp_cmd("Accessibility.getFullAXTree", {})["nodes"]
        roles = {"button", "link", "textbox", "searchbox", "combobox", "spinbutton", "radio"}
        controls = [node for node in nodes if node.get("role", {}).get("value") in roles]
        assert controls
        return [node for node in controls if not node["name"]["value"].strip()]
