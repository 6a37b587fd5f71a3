import { link } from "../ui/conflicts";
import { button, iconButton, menu } from "../ui/controls";
import { count, fill, h } from "../ui/dom";
import { patientCount, select } from "./actions";
import { maskOf, NONE } from "./rows";
import type { App, Rows } from "./state";

/** What can be done with the selected patients. */
export function selectionBar(app: App): HTMLElement {
  const { state } = app.store;
  const rows = () => state.selection ?? NONE;
  const done = () => {
    name.value = "";
    select(app, NONE);
    app.store.set({ tab: "Groups" });
  };
  const mustLink = (group: string | null, fresh = false) =>
    link(app, "must_link", { rows: rows(), group, new: fresh, because: state.ticked ?? [] }, done);
  const create = button(
    "New group",
    () => mustLink(name.value.trim() || (state.suggestedName ?? null), true),
    { class: "idml-strong", title: "Must-link these patients" },
  );
  const name = h("input", {
    class: "idml-grow",
    "aria-label": "Name of the new group",
    onkeydown: (event) => event.key === "Enter" && create.click(),
  });
  app.store.watch(["suggestedName"], () => {
    name.placeholder = state.suggestedName ?? "Name of the new group";
  });

  const grow = async () => {
    const args = { rows: rows(), among: state.filter?.rows ?? null };
    const n = Math.max(10, Math.round(rows().length / 2));
    select(app, (await app.read<Rows>("similar", { ...args, n })) ?? NONE, "add");
  };
  const ungroup = async () => (await app.act("ungroup", { rows: rows() })) === null && done();

  const [size, actions] = [
    h("b", { "aria-live": "polite" }),
    h("div", { class: "idml-row idml-wrap" }),
  ];
  const element = h("fieldset", { class: "idml-selection" }, size, name, actions);
  app.store.watch(["selection", "groups"], () => {
    const groups = state.groups?.list ?? [];
    const names = groups.map((group) => group.name);
    const selected = maskOf(patientCount(app), rows());
    const anyGrouped = groups.some((group) => group.rows.some((row) => selected[row]));
    element.disabled = !rows().length;
    size.textContent = `${count(rows().length)} selected`;
    fill(
      actions,
      create,
      menu("Add to…", names, (group) => mustLink(group)),
      menu("Cannot-link with…", names, (group) =>
        link(app, "cannot_link", { sides: [rows(), group] }, done),
      ),
      button("Ungroup", ungroup, { disabled: !anyGrouped, title: "Take them out of their groups" }),
      button("Grow", grow, { title: "Add the most similar patients", "data-repeats": true }),
      iconButton("close", "Clear the selection", () => select(app, NONE)),
    );
  });
  return element;
}
