import { swatch } from "../../ui/controls";
import { count, fill, h } from "../../ui/dom";
import { combineFor, explain, shownRows } from "../actions";
import type { App } from "../state";

/** The map's colours. Each entry is a button that selects its patients. */
export function legend(app: App): HTMLElement {
  const element = h("div", { class: "idml-legend", role: "group", "aria-label": "Legend" });
  app.store.watch(["colouring"], () => {
    const { classes, legend = [] } = app.store.state.colouring ?? {};
    const entries = legend.map(({ name, colour, size }, index) => {
      const onclick = (event: MouseEvent) => {
        const rows = shownRows(app, (row) => classes?.[row] === index);
        explain(app, rows, combineFor(event));
      };
      const attributes = { type: "button", class: "idml-quiet", "data-key": name, title: name };
      const label = [h("span", { class: "idml-clip" }, name), h("small", {}, count(size))];
      return size > 0 && h("button", { ...attributes, onclick }, swatch(colour), label);
    });
    fill(element, entries.slice(1), entries[0]);
  });
  return element;
}
