"""A real JupyterLab on loopback, driven through Chromium."""

import ast
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from playwright.sync_api import expect, sync_playwright

SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
# The default extension manager asks PyPI for its list.
QUIET = ["--LabApp.extension_manager=readonly"]
EXECUTE = """async ([code, expression]) => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    const user_expressions = { value: `__import__("json").dumps(${expression})` };
    return (await kernel.requestExecute({ code, user_expressions }).done).content;
}"""
KERNEL_READY = """() => {
    const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
    return context?.session?.kernel?.connectionStatus === "connected" && context.isReady;
}"""


class Notebook:
    """One open notebook. `problems` collects page errors and requests that leave loopback."""

    def __init__(self, page, url, path):
        self.page, self.path, self.problems = page, path, []
        page.on("pageerror", self._page_error)
        page.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), self._refuse)
        page.goto(url)
        page.wait_for_function(KERNEL_READY)
        if page.evaluate("!jupyterapp.shell.leftCollapsed"):
            self.command("application:toggle-left-area")

    def _page_error(self, error):
        if "blob:" in (error.stack or ""):  # anywidget loads this package's code from a blob
            self.problems.append(error.stack)

    def _refuse(self, route):
        self.problems.append(f"request to {route.request.url}")
        route.abort()

    def command(self, name, **args):
        self.page.evaluate("async (a) => { await jupyterapp.commands.execute(...a) }", [name, args])

    def run_all(self):
        self.command("notebook:run-all-cells")
        errors = self.page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')
        assert "Traceback" not in "".join(errors.all_inner_texts()), errors.all_inner_texts()

    def python(self, expression="None", *, after=""):
        """The JSON value of `expression` in the kernel, once the code `after` has run."""
        reply = self.page.evaluate(EXECUTE, [after, expression])
        result = reply.get("user_expressions", {}).get("value", reply)
        assert result["status"] == "ok", "\n".join(result.get("traceback", []))
        return json.loads(ast.literal_eval(result["data"]["text/plain"]))

    def until(self, expression):
        """Wait for a Python expression to be true; handlers may run beside cells."""
        deadline = time.monotonic() + 60
        while not self.python(f"bool({expression})"):
            assert time.monotonic() < deadline, f"never true: {expression}"
            self.page.wait_for_timeout(50)

    def widget(self, index=0):
        """The widget's root, once the kernel has answered it, scrolled into view."""
        root = self.page.locator(".idml").nth(index)
        expect(root.locator(".idml-body")).to_be_visible()
        root.evaluate("(element) => element.scrollIntoView({ block: 'center' })")
        return root

    def set_theme(self, theme):
        self.command("apputils:change-theme", theme=f"JupyterLab {theme.title()}")
        expect(self.page.locator(".idml").first).to_have_attribute("data-theme", theme)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def reload(self):
        self.command("docmanager:save")
        self.page.reload()
        self.page.wait_for_function(KERNEL_READY)

    def close(self):
        self.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        self.page.context.close()


class Lab:
    def __init__(self, browser, server, folder):
        self.browser, self.server, self.folder = browser, server, folder

    def open(self, *cells, scale=1):
        """A new notebook with these code cells, not yet run."""
        name = secrets.token_hex(4)
        kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(cell) for cell in cells],
            metadata={"kernelspec": kernelspec},
        )
        path = self.folder / "notebooks" / f"{name}.ipynb"
        nbformat.write(notebook, path)
        self.forget_theme()
        page = self.browser.new_page(
            viewport={"width": 1280, "height": 1000}, device_scale_factor=scale
        )
        page.set_default_timeout(60_000)
        url = f"{self.server['url']}lab/workspaces/{name}/tree/{path.name}"
        return Notebook(page, f"{url}?token={self.server['token']}", path)

    def forget_theme(self):
        themes = "settings/@jupyterlab/apputils-extension/themes.jupyterlab-settings"
        (self.folder / themes).unlink(missing_ok=True)


@contextmanager
def running_lab(folder: Path):
    """Start JupyterLab, and the Chromium on PATH."""
    expect.set_options(timeout=60_000)
    with running_server(folder) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser"),
            args=["--disable-gpu", "--disable-quic"],
        )
        yield Lab(browser, server, folder)


@contextmanager
def running_server(folder: Path):
    """Start JupyterLab with its own settings under `folder`. Gives its `url` and `token`."""
    for plugin, values in SETTINGS.items():
        path = folder / "settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    (folder / "notebooks").mkdir()
    private = {
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "IPYTHONDIR": "ipython",
    }
    options = "--no-browser --allow-root --ip=127.0.0.1 --port=0 --expose-app-in-browser"
    with (folder / "lab.log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options.split(), *QUIET],
            cwd=folder / "notebooks",
            env=os.environ | {name: str(folder / value) for name, value in private.items()},
            stdout=log,
            stderr=log,
        )
    try:
        yield _server_details(process, folder)
    finally:
        process.terminate()
        process.wait()


def _server_details(process, folder):
    deadline = time.monotonic() + 120
    while not list(folder.glob("runtime/jpserver-*-open.html")):  # written after the .json
        assert process.poll() is None, (folder / "lab.log").read_text()
        assert time.monotonic() < deadline, "JupyterLab did not start"
        time.sleep(0.1)
    return json.loads(next(folder.glob("runtime/jpserver-*.json")).read_text())
