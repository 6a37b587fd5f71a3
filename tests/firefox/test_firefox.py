"""Lasso, retrain and mine in Firefox: `make test-firefox`.

Selenium drives it, because Playwright needs a patched build and not the Firefox that users have.
"""

import ast
import json
import shutil

import nbformat
import numpy as np
import pytest
from selenium import webdriver
from selenium.common import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.browser.cohort_page import circle, on_page
from tests.browser.lab import EXECUTE, KERNEL_READY, running_server

COHORTS = """
import idml_widget as iw
widget = iw.CohortWidget(iw.datasets.make_journeys(1_000, random_state=0).to_journeys())
widget
"""
RULES = """
import idml_widget as iw
widget = iw.RuleWidget(iw.read_nis(iw.datasets.make_discharges(20_000, random_state=0)))
widget
"""
NOTE_ERRORS = """window.problems = [];
addEventListener("error", (event) => problems.push(event.error?.stack ?? ""));
addEventListener("unhandledrejection", (event) => problems.push(event.reason?.stack ?? ""));"""


class Page:
    """A notebook of one cell, which has been run."""

    def __init__(self, driver, url):
        self.driver = driver
        driver.get(url)
        self.until(lambda: driver.execute_script(f"return ({KERNEL_READY})()"))
        driver.execute_script(NOTE_ERRORS)
        driver.execute_script("return jupyterapp.commands.execute('notebook:run-all-cells')")
        self.until(lambda: self.find(".idml-body").is_displayed())

    def until(self, condition):
        ignored = (NoSuchElementException, StaleElementReferenceException)
        return WebDriverWait(self.driver, 120, 0.1, ignored).until(lambda _: condition())

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, f".idml {selector}")

    def sees(self, selector, text):
        self.until(lambda: text in self.find(selector).text)

    def press(self, name):
        path = f"//*[contains(@class, 'idml')]//button[normalize-space()='{name}']"
        self.until(lambda: self.driver.find_element(By.XPATH, path).click() is None)

    def python(self, expression):
        reply = self.driver.execute_script(f"return ({EXECUTE})(['', arguments[0]])", expression)
        return json.loads(
            ast.literal_eval(reply["user_expressions"]["value"]["data"]["text/plain"])
        )

    def positions(self):
        """Each patient's place in the window, once the map is at rest."""
        self.until(lambda: self.find(".idml-map-caption").text == "UMAP")
        self.until(lambda: self.find(".idml-map").get_attribute("data-state") == "still")
        box = self.driver.execute_script(
            "arguments[0].scrollIntoView({ block: 'center' });"
            "return arguments[0].getBoundingClientRect().toJSON()",
            self.find(".idml-map"),
        )
        return on_page(self.python("widget.model.layout_.to_numpy().tolist()"), box)

    def lasso(self, centre, radius):
        actions = webdriver.ActionChains(self.driver, duration=0).w3c_actions
        first, *rest = circle(centre, radius).round().astype(int).tolist()
        actions.pointer_action.move_to_location(*first).pointer_down()
        for point in rest:
            actions.pointer_action.move_to_location(*point)
        actions.pointer_action.pointer_up()
        actions.perform()


@pytest.fixture
def show(tmp_path):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox") or shutil.which("firefox-esr")
    options.add_argument("-headless")
    service = webdriver.FirefoxService(shutil.which("geckodriver"))
    with running_server(tmp_path) as server, webdriver.Firefox(options, service) as driver:
        driver.set_window_size(1400, 1200)
        driver.set_script_timeout(120)

        def show(cell):
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
            cells = [nbformat.v4.new_code_cell(cell)]
            notebook = nbformat.v4.new_notebook(cells=cells, metadata=kernel)
            nbformat.write(notebook, tmp_path / "notebooks" / "test.ipynb")
            return Page(driver, f"{server['url']}lab/tree/test.ipynb?token={server['token']}")

        yield show
        driver.save_screenshot(tmp_path / "end.png")
        # anywidget loads this package's code from a blob.
        assert not [stack for stack in driver.execute_script("return problems") if "blob:" in stack]


def test_two_lassos_and_a_round(show):
    page = show(COHORTS)
    before = page.positions()
    disease = np.array(page.python("widget.model.journeys_.attributes['disease'].tolist()"))
    for name in ("COPD", "diabetes"):
        centre = np.median(before[disease == name], axis=0)
        distance = np.linalg.norm(page.positions() - centre, axis=1)
        page.lasso(centre, 40)
        page.until(lambda: page.python("len(widget.selection)"))
        page.find("[aria-label='Name of the new group']").send_keys(name, Keys.ENTER)
        page.until(lambda name=name: name in page.python("list(widget.model.groups_)"))
        caught = page.python(
            f"widget.model.journeys_.rows(widget.model.groups_[{name!r}]).tolist()"
        )
        assert {*np.flatnonzero(distance < 38)} <= {*caught} <= {*np.flatnonzero(distance < 42)}
    page.press("Cannot-link all")
    page.press("Retrain")
    page.sees("[role=status]", "Round 1")
    assert np.abs(page.positions() - before).mean() > 2
    labels = np.array(page.python("widget.model.labels_.tolist()"))
    assert (disease[labels == "COPD"] == "COPD").mean() > 0.7
    colours = """const canvas = arguments[0], { width, height } = canvas;
        const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
        return new Set(new Uint32Array(data.buffer)).size"""
    assert page.driver.execute_script(colours, page.find("canvas")) > 2


def test_mining_rules(show):
    page = show(RULES)
    page.find("[role=combobox][aria-label=Consequent]").send_keys("DIED=1", Keys.ENTER)
    page.until(lambda: page.python("widget.miner.consequent") == "DIED=1")
    page.press("Run")
    page.sees(".idml-status", "Finished")
    for item in page.python("list(widget.miner.shortlist(1)['antecedents'].iloc[0])"):
        page.sees("tbody", item)
    page.press("Forest plot")
    page.sees("[role=tabpanel]:not([hidden]) .js-plotly-plot", "respiratory failure")
