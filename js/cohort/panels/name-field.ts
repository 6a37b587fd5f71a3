import { h } from "../../ui/dom";
import type { App } from "../state";

/** A group's or cohort's name, edited in place. */
export function nameField(app: App, old: string): HTMLElement {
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
