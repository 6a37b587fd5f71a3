import { newestOnly } from "../../bridge/kernel";
import { link } from "../../ui/conflicts";
import { button, menu } from "../../ui/controls";
import { fill, h, plural } from "../../ui/dom";
import { numberIn, tie } from "../../ui/field";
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
  });
  const saved = () => String(state.standing?.wantedCohorts ?? "");
  const send = () => app.act("count_cohorts", { n: numberIn(wanted) });
  app.store.watch(["standing"], tie(app, wanted, saved, send));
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

function cohortCard(app: App, cohort: Class, index: number): HTMLElement {
  const { name, size } = cohort;
  const { cohorts, descriptions, training } = app.store.state;
  const about = descriptions?.get(name);
  const others = cohorts?.list.map((other) => other.name).filter((other) => other !== name) ?? [];
  const members = () => rowsWhere(patientCount(app), (row) => cohorts?.of[row] === index);
  const keyed = (what: string) => ({ "data-key": `${what} ${name}` });
  return card(
    app,
    cohort,
    button(plural(size, "patient"), () => explain(app, members()), {
      class: "idml-link",
      ...keyed("explain"),
    }),
    about &&
      about !== name &&
      h(
        "div",
        { class: "idml-row" },
        h("span", { class: "idml-hint idml-clip idml-grow", title: about }, `Marked by: ${about}`),
        button("Use as name", () => app.act("rename", { old: cohort.name, new: about }), {
          class: "idml-link",
        }),
      ),
    h(
      "div",
      { class: "idml-row" },
      button("Split", () => app.act("split", { cohort: cohort.name }), {
        disabled: training,
        ...keyed("split"),
      }),
      menu("Merge with…", training ? [] : others, (other) =>
        link(app, "merge", { cohorts: [name, other] }),
      ),
    ),
  );
}
