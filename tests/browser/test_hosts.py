"""Both widgets under Colab's conditions, many on a page, and in a notebook without its kernel."""

import base64
import json
import threading

import pytest
from playwright.sync_api import expect

import idml_widget as iw
from tests.browser.cohort_page import CohortPage
from tests.cohorts.studies import fitted, journeys

FRAME = """<!doctype html><html theme="dark"><meta charset="utf-8"><body><script type="module">
window.define = Object.assign(() => { throw new Error("AMD define was called") }, { amd: true });
const { esm, css } = await (await fetch("state")).json();
document.head.append(Object.assign(document.createElement("style"), { textContent: css }));
const listeners = new Set();
let queue = Promise.resolve();
const model = {
  on: (_, listener) => listeners.add(listener),
  off: (_, listener) => listeners.delete(listener),
  send(content, _, [buffer]) {
    queue = queue.then(async () => {
      const sent = new Uint8Array(buffer).toBase64();
      for (const [reply, buffers] of await toKernel(location.pathname, content, sent)) {
        const bytes = buffers.map((text) => Uint8Array.fromBase64(text).subarray(3));
        for (const listener of listeners) listener(reply, bytes);
      }
    });
  },
};
const module = await import(URL.createObjectURL(new Blob([esm], { type: "text/javascript" })));
module.default.render({ model, el: document.body });
</script>"""
MOST_BYTES = 1_000_000


class Colab:
    """Each widget in an iframe. Messages sent outside a handler, or over 1 MB, are lost."""

    def __init__(self, browser, widgets):
        self.widgets, self.outbox, self.problems = widgets, None, []
        self.page = browser.new_page(viewport={"width": 1200, "height": 1000})
        self.page.on("pageerror", lambda error: self.problems.append(error.stack))
        self.page.expose_function("toKernel", self.handle)
        self.page.route("**", self.serve)
        for widget in widgets:
            widget.send = self.send
        self.page.goto("http://127.0.0.1/")

    def serve(self, route):
        path = route.request.url.removeprefix("http://127.0.0.1/")
        if not path:
            frames = (
                f'<iframe src="/{n}/" width=1150 height=950></iframe>'
                for n in range(len(self.widgets))
            )
            route.fulfill(body="".join(frames), content_type="text/html")
        elif path.endswith("/state"):
            widget = self.widgets[int(path.split("/")[0])]
            route.fulfill(body=json.dumps({"esm": widget._esm, "css": widget._css}))
        elif path.endswith("/") and path[:-1].isdigit():
            route.fulfill(body=FRAME, content_type="text/html")
        else:
            self.problems.append(f"request to {route.request.url}")
            route.abort()

    def send(self, content, buffers=None):
        # Three bytes of padding, which the frame skips, give each buffer an offset.
        message = [content, [base64.b64encode(b"pad" + b).decode() for b in buffers or ()]]
        in_handler = (
            self.outbox is not None and threading.current_thread() is threading.main_thread()
        )
        if in_handler and len(json.dumps(message)) <= MOST_BYTES:
            self.outbox.append(message)

    def handle(self, path, content, buffer):
        self.outbox = replies = []
        if len(buffer) <= MOST_BYTES:
            widget = self.widgets[int(path.strip("/"))]
            widget._handle_custom_msg(content, [memoryview(base64.b64decode(buffer))])
        self.outbox = None
        return replies

    def widget(self, index):
        root = self.page.frame_locator("iframe").nth(index).locator(".idml")
        root.scroll_into_view_if_needed()
        return root


@pytest.fixture
def colab(lab):
    hosts = []

    def show(*widgets):
        hosts.append(Colab(lab.browser, widgets))
        return hosts[-1]

    yield show
    for host in hosts:
        host.page.close()
        for widget in host.widgets:
            widget.close()
        assert host.problems == []


def test_both_widgets_work_under_colabs_conditions(colab):
    cohorts = iw.CohortWidget(journeys(400))
    records = iw.read_nis(iw.datasets.make_discharges(5_000, random_state=0))
    rules = iw.RuleWidget(records, iw.CuckooRuleMiner("DIED=1", generations=20, random_state=0))
    host = colab(cohorts, rules)

    view = CohortPage(host).settle()
    expect(view.root).to_have_attribute("data-theme", "dark")
    box = view.map.bounding_box()
    view.lasso([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2], 150)
    expect(view.root.get_by_role("figure", name="What sets")).to_contain_text(" vs ")
    view.new_group("lassoed")
    expect(view.group("lassoed")).to_be_visible()
    view.retrain(1)
    assert cohorts.model.history_["groups"].tolist() == [0, 1]

    cohorts.selection = journeys(400).ids[:7]  # the word of this is lost
    view.page.mouse.move(0, 0)
    view.map.hover()
    expect(view.root).to_contain_text("7 selected")

    root = host.widget(1)
    root.get_by_role("tab", name="All rules").click()
    expect(root.get_by_role("figure").first).to_contain_text("Generation")
    expect(root.get_by_role("progressbar")).to_be_hidden()
    best = next(iter(rules.wait().miner.rules_["antecedents"].iloc[0]))
    expect(root.locator(".idml-rules tbody tr").first).to_contain_text(best)


def test_while_a_cell_blocks_the_widget_says_so(colab):
    widget = iw.CohortWidget(fitted()).wait()
    root = colab(widget).widget(0)
    expect(root.get_by_role("status")).to_be_visible()
    widget._handle_custom_msg = lambda content, buffers: None
    root.get_by_role("tab", name="Cohorts").click()
    expect(root.get_by_text("The kernel is busy")).to_be_visible()
    del widget._handle_custom_msg
    expect(root.get_by_role("status")).to_be_visible()


def test_without_a_kernel_the_widget_says_to_run_its_cell(colab):
    widget = iw.CohortWidget(fitted())
    widget.close()
    widget._handle_custom_msg = lambda content, buffers: None
    expect(colab(widget).widget(0).get_by_text("Run this cell")).to_be_visible()


def test_ten_widgets_on_a_page_all_keep_drawing(open_notebook):
    notebook = open_notebook(
        "import idml_widget as iw\n"
        "data = iw.datasets.make_journeys(15, random_state=0)\n"
        "model = iw.CohortModel(2).fit(data.to_journeys())\n"
        "model.must_link(model.labels_.index[:5]).must_link(model.labels_.index[5:10])\n"
        "model.cannot_link(*model.groups_).refine()\n"
        "for _ in range(10): display(iw.CohortWidget(model, truth='disease'))"
    )
    colours = """c => new Set(new Uint32Array(
        c.getContext("2d").getImageData(0, 0, c.width, c.height).data.buffer)).size"""
    for index in range(10):
        view = CohortPage(notebook, index).settle()
        expect(view.tab("Progress").get_by_role("figure").first).to_contain_text("Round")
    for index in range(10):
        assert notebook.widget(index).locator("canvas").first.evaluate(colours) > 2


def test_exports_show_with_no_network_and_no_upload_button(lab, tmp_path):
    model = fitted()
    iw.write_report(tmp_path / "report.html", model, stability=False)
    iw.plots.effects(model.explain("Cohort 1")).write_html(tmp_path / "figure.html")
    page, requests = lab.browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    for name, text in (("report.html", "Cohort 4"), ("figure.html", "Effect size")):
        page.goto((tmp_path / name).as_uri())
        expect(page.locator(".js-plotly-plot").first).to_contain_text(text)
        buttons = page.locator(".modebar-btn").evaluate_all("all => all.map(b => b.dataset.title)")
        assert any("Download" in title for title in buttons)
        assert not any("Share" in title for title in buttons)
    assert all(url.startswith(("file:", "blob:", "data:")) for url in requests)
    page.close()


def test_widgets_replaced_by_running_their_cells_again_are_freed(open_notebook):
    notebook = open_notebook(
        "import gc, idml_widget as iw",
        "iw.CohortWidget(iw.datasets.make_journeys(12).to_journeys())",
        "iw.RuleWidget(iw.read_nis(iw.datasets.make_discharges(200)))",
    )
    for _ in range(5):
        notebook.run_all()
    count = "sum(issubclass(type(each), iw.{}) for each in gc.get_objects())"
    for kind in ("CohortWidget", "Journeys", "RuleWidget"):
        # IPython holds the last three results, as _, __ and ___.
        assert 1 <= notebook.python(count.format(kind), after="gc.collect()") <= 2
    expect(notebook.widget(0).get_by_role("status")).to_contain_text("12 patients")
