"""The cohort widget as a user's hands meet it."""

import numpy as np
from playwright.sync_api import expect


def on_page(layout, box):
    """The page coordinates of a layout that is shown whole in this box."""
    layout, size = np.array(layout), np.array([box["width"], box["height"]])
    low, high = layout.min(axis=0), layout.max(axis=0)
    scale = 0.88 * (size / (high - low)).min()
    return [box["x"], box["y"]] + size / 2 + (layout - (low + high) / 2) * [scale, -scale]


def circle(centre, radius):
    turns = np.linspace(0, 2 * np.pi, 36)
    return centre + radius * np.column_stack([np.cos(turns), np.sin(turns)])


class CohortPage:
    """Drives one view. The notebook's widget must be called `widget`."""

    def __init__(self, notebook, index=0):
        self.notebook, self.page = notebook, notebook.page
        self.root = notebook.widget(index)
        self.map = self.root.get_by_role("application")
        self.status = self.root.get_by_role("status")
        self.alert = self.root.get_by_role("alert")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def tab(self, name):
        self.root.get_by_role("tab", name=name).click()
        return self.root.get_by_role("tabpanel", name=name)

    def settle(self):
        """Wait until this round's UMAP is drawn and the points are at rest."""
        expect(self.root.locator(".idml-map-caption")).to_have_text("UMAP")
        expect(self.button("Stop")).to_be_hidden()
        self.page.evaluate("new Promise(requestAnimationFrame)")
        expect(self.map).to_have_attribute("data-state", "still")
        return self

    def positions(self):
        """Where each patient should be on the page, worked out from the Python layout."""
        self.map.scroll_into_view_if_needed()
        layout = self.notebook.python("widget.model.layout_.to_numpy().tolist()")
        return on_page(layout, self.map.bounding_box())

    def lasso(self, centre, radius, key=None):
        """Drag a circle with the mouse, holding `key`."""
        path = circle(centre, radius)
        self.page.mouse.move(*path[0])
        if key:
            self.page.keyboard.down(key)
        self.page.mouse.down()
        for point in path[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up()
        if key:
            self.page.keyboard.up(key)

    def lasso_patch(self, wanted, n=40):
        """As a simulated analyst, lasso the `n` neighbouring patients richest in `wanted`."""
        positions = self.positions()
        taken = "widget.model.labels_.index.isin(sum(map(list, widget.model.groups_.values()), []))"
        worth = np.asarray(wanted) - 100 * np.array(self.notebook.python(f"{taken}.tolist()"))
        centres = positions[np.flatnonzero(wanted)[:200]]
        distance = np.linalg.norm(centres[:, None] - positions, axis=2)
        best = worth[np.argsort(distance)[:, : n + n // 2]].sum(axis=1).argmax()
        self.lasso(centres[best], max(np.sort(distance[best])[n], 5))

    def new_group(self, name):
        self.root.get_by_label("Name of the new group").fill(name)
        self.button("New group").click()

    def group(self, name):
        panel = self.root.get_by_role("tabpanel", name="Groups")
        return panel.get_by_role("group", name=name, exact=True)

    def retrain(self, to_round):
        self.button("Retrain").click()
        expect(self.status).to_contain_text(f"Round {to_round}")
        self.settle()
