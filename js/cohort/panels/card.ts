import { swatch } from "../../ui/controls";
import { type Child, h } from "../../ui/dom";
import type { App } from "../state";

/** A group or cohort: its colour, its name to edit in place, what stands `beside` that, and the rest. */
export function card(
  app: App,
  { name, colour }: { name: string; colour: string },
  beside: Child,
  ...below: Child[]
): HTMLElement {
  const top = h("div", { class: "idml-row" }, swatch(colour), nameField(app, name), beside);
  return h("div", { class: "idml-card", role: "group", "aria-label": name }, top, below);
}

function nameField(app: App, old: string): HTMLElement {
  const field = h("input", {
    class: "idml-rename idml-grow",
    value: old,
    title: "Click to rename",
    "aria-label": `Name of ${old}`,
    onchange: async () => {
      if ((await app.act("rename", { old, new: field.value })) === undefined) field.value = old;
    },
    onkeydown: (event) => {
      if (event.key === "Escape") field.value = old;
    },
  });
  return field;
}
