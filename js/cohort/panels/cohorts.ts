import { newestOnly } from "../../bridge/kernel";
import { button, menu } from "../../ui/controls";
import { fill, h, plural } from "../../ui/dom";
import { explain, patientCount } from "../actions";
import { rowsWhere } from "../rows";
import type { App, Class } from "../state";
import { aspects } from "./aspects";
import { card } from "./card";

export function cohortsPanel(app: App): HTMLElement {
  const { state } = app.store;
  const cards = h("div", { class: "idml-cards" });
  const wanted = h("input", {
    type: "number",
    min: 1,
    placeholder: "auto",
    class: "idml-number",
    onchange: () => app.act("count_cohorts", { n: wanted.value ? wanted.valueAsNumber : null }),
  });
  app.store.watch(["standing"], () => {
    wanted.value = String(state.standing?.wantedCohorts ?? "");
  });
  app.store.watch(
    ["cohorts"],
    newestOnly(async () => {
      const names = await app.read<Record<string, string | null>>("descriptions");
      app.store.set({ descriptions: new Map(Object.entries(names ?? {})) });
    }),
  );
  app.store.watch(["cohorts", "descriptions", "training"], () =>
    fill(
      cards,
      state.cohorts?.list.map((cohort, index) => cohortCard(app, cohort, index)),
    ),
  );
  const label = h("span", { class: "idml-grow idml-hint" }, "Number of cohorts in the next round");
  return h("div", {}, h("label", { class: "idml-row" }, label, wanted), aspects(app), cards);
}

function cohortCard(app: App, { name, colour, size }: Class, index: number): HTMLElement {
  const { cohorts, descriptions, training } = app.store.state;
  const about = descriptions?.get(name);
  const others = cohorts?.list.map((other) => other.name).filter((other) => other !== name) ?? [];
  const members = () => rowsWhere(patientCount(app), (row) => cohorts?.of[row] === index);
  return card(
    app,
    { name, colour },
    button(plural(size, "patient"), () => explain(app, members()), { class: "idml-link" }),
    about &&
      about !== name &&
      h(
        "div",
        { class: "idml-row" },
        h("span", { class: "idml-hint idml-clip idml-grow", title: about }, `Marked by: ${about}`),
        button("Use as name", () => app.act("rename", { old: name, new: about }), {
          class: "idml-link",
        }),
      ),
    h(
      "div",
      { class: "idml-row" },
      button("Split", () => app.act("split", { cohort: name }), { disabled: training }),
      menu("Merge with…", training ? [] : others, (other) =>
        app.act("merge", { cohorts: [name, other] }),
      ),
    ),
  );
}
