import { swatch } from "../../ui/controls";
import { type Child, h } from "../../ui/dom";
import type { App } from "../state";

/** A group or cohort: its colour, its name to edit in place, what stands `beside` that, and the rest. */
export function card(
  app: App,
  named: { name: string; colour: string },
  beside: Child,
  ...below: Child[]
): HTMLElement {
  const { name, colour } = named;
  const top = h("div", { class: "idml-row" }, swatch(colour), nameField(app, named), beside);
  return h("div", { class: "idml-card", role: "group", "aria-label": name }, top, below);
}

/** `named` takes the new name at once, for the button whose press ended the typing. */
function nameField(app: App, named: { name: string }): HTMLElement {
  const old = named.name;
  const rename = async () => {
    await null; // a field also loses the focus when its card is drawn anew, in mid-word
    if (!field.isConnected || field.value === named.name) return;
    const before = named.name;
    named.name = field.value;
    if ((await app.act("rename", { old: before, new: named.name })) === undefined) {
      field.value = named.name = before;
    }
  };
  const field = h("input", {
    class: "idml-rename idml-grow",
    value: old,
    title: "Click to rename",
    "aria-label": `Name of ${old}`,
    "data-key": `Name of ${old}`,
    onblur: rename,
    onkeydown: (event) => {
      if (event.key === "Escape") field.value = named.name;
    },
  });
  return field;
}
