"""Reports, opened from disk in Chromium (on Debian: the packages chromium and chromium-driver)."""

import functools
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.select import Select


@pytest.fixture(scope="session")
def chromium():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # The last flag disables name resolution, so the pages must work offline.
    for flag in ("--headless=new", "--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


class Page:
    def __init__(self, driver, path, width=1200, scheme="light"):
        self.driver = driver
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        driver.get("about:blank")  # Opening the current address again would restore its view.
        driver.get(path.as_uri())
        assert driver.get_log("browser") == []

    def find_element(self, selector):
        return self.driver.find_element("css selector", selector)

    def map_elements(self, selector, expression="node.textContent"):
        return self.driver.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map((node) => {expression})", selector
        )

    def select_option(self, control, label):
        Select(self.find_element(f"[name={control}]")).select_by_visible_text(label)

    @property
    def segment_ids(self):
        return [int(label.split()[0][1:]) for label in self.map_elements("#segments .segment-header > bdi")]


@pytest.fixture
def open_page(chromium):
    return functools.partial(Page, chromium)
