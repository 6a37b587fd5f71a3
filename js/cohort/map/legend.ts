import { button, swatch } from "../../ui/controls";
import { count, fill, h } from "../../ui/dom";
import { combineFor, explain, shownRows } from "../actions";
import type { App } from "../state";

/** The map's colours. Each entry is a button that selects its patients. */
export function legend(app: App): HTMLElement {
  const list = h("div", { role: "group", "aria-label": "Legend" });
  const toggle = () => {
    more.ariaExpanded = String(element.classList.toggle("idml-open"));
    list.scrollTop = 0;
    countHidden();
  };
  const more = button("", toggle, { class: "idml-link", hidden: true, "aria-expanded": false });
  const element = h("div", { class: "idml-legend" }, list, more);

  const countHidden = () => {
    const open = element.classList.contains("idml-open");
    const outside = () => {
      const { top, bottom } = list.getBoundingClientRect();
      const boxes = [...list.children].map((entry) => entry.getBoundingClientRect());
      return boxes.filter((box) => box.top < top - 1 || box.bottom > bottom + 1).length;
    };
    more.classList.add("idml-aside"); // the button takes room, so first see if all fit without it
    more.hidden = !open && !outside();
    more.classList.remove("idml-aside");
    const hidden = outside();
    more.textContent = open ? "Fewer" : `${hidden} more`;
  };
  app.onResize(element, countHidden);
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
    fill(list, entries.slice(1), entries[0]);
    countHidden();
  });
  return element;
}
