import { newestOnly } from "../../bridge/kernel";
import type { Figure } from "../../bridge/plotly";
import { Chart } from "../../ui/chart";
import { button, hint } from "../../ui/controls";
import { type Child, fill, h, plural } from "../../ui/dom";
import { whenOpen } from "../actions";
import { NONE, sameRows } from "../rows";
import type { App, Reason } from "../state";
import { definition } from "./definition";

interface Profile {
  name: string | null;
  reasons: Reason[];
  effects: Figure | null;
  course: Figure | null;
  table: [feature: string, inside: string, outside: string, effect: number][];
  typical: [row: number, id: string][];
}

/** What sets the selected patients apart, their course over time, and the most typical of them. */
export function selectionPanel(app: App): HTMLElement {
  const { state } = app.store;
  const effects = new Chart(app, "What sets the selection apart");
  const course = new Chart(app, "Course of the selection over time");
  const [title, numbers] = [h("h3"), h("table", { class: "idml-numbers" })];
  const reasons = h("div", { class: "idml-reasons", role: "group", "aria-label": "Reasons" });
  const typical = h("div", { class: "idml-row idml-wrap" });
  const against = h("select", { class: "idml-grow", onchange: () => refresh() });
  const empty = hint("Lasso some patients, or click the legend, to see what sets them apart.");
  const alike = hint(
    "Nothing sets them apart more than chance would. A larger selection may show more.",
  );
  const table = h("details", {}, h("summary", { class: "idml-hint" }, "As a table"), numbers);
  const overTime = h(
    "h4",
    {},
    "Over the journey ",
    h("small", {}, "share of visits, or mean value"),
  );
  const body = h(
    "div",
    { class: "idml-stack" },
    h(
      "div",
      { class: "idml-row" },
      title,
      h("label", { class: "idml-row idml-grow" }, "against", against),
    ),
    [alike, effects.element, table, reasons, definition(app), overTime, course.element],
    [h("h4", {}, "Most typical patients"), typical],
  );
  let shown = { rows: NONE, asked: "" };

  const refresh = newestOnly(async () => {
    const rows = state.selection;
    empty.hidden = Boolean(rows?.length);
    body.hidden = !empty.hidden;
    if (!rows?.length) return;
    const asked = `${against.value} ${state.standing?.round}`;
    // The kernel sends this view's own selection back; it is explained already.
    if (asked === shown.asked && sameRows(rows, shown.rows) && !against.value) return;
    title.textContent = plural(rows.length, "patient");
    body.ariaBusy = "true";
    const other = against.value ? JSON.parse(against.value) : null;
    const profile = await app.read<Profile>("profile", { rows, against: other });
    body.ariaBusy = "false";
    if (!profile) return;
    shown = { rows, asked };
    app.store.set({ suggestedName: profile.name });
    effects.show(profile.effects);
    course.show(profile.course);
    alike.hidden = Boolean(profile.effects);
    table.hidden = !profile.effects;
    overTime.hidden = !profile.course;
    reasons.hidden = !profile.reasons.length;
    fill(reasons, reasonBoxes(app, profile.reasons));
    fill(numbers, tableRows(profile.table));
    const open = (patient: number) => () => app.store.set({ patient, tab: "Patient" });
    fill(
      typical,
      profile.typical.map(([row, id]) => button(id, open(row))),
    );
  });

  app.store.watch(["cohorts", "groups"], () => {
    const chosen = against.value;
    const options = (kind: string, label: string, list: { name: string }[] = []) =>
      list.length > 0 &&
      h(
        "optgroup",
        { label },
        list.map(({ name }) => {
          const value = JSON.stringify({ [kind]: name });
          return h("option", { value, selected: value === chosen }, name);
        }),
      );
    fill(
      against,
      h("option", { value: "" }, "everyone else"),
      options("cohort", "Cohorts", state.cohorts?.list),
      options("group", "Groups", state.groups?.list),
    );
    shown.asked = "";
  });
  whenOpen(app, "Selection", ["selection", "cohorts", "groups"], refresh);
  return h("div", {}, empty, body);
}

function reasonBoxes(app: App, offered: Reason[]): HTMLElement[] {
  const ticked = () => app.store.state.ticked ?? [];
  const boxes = offered.map(([query, text]) => {
    const toggle = () => {
      const others = ticked().filter((other) => other !== query);
      app.store.set({ ticked: box.checked ? [...others, query] : others });
    };
    const box = h("input", {
      type: "checkbox",
      checked: ticked().includes(query),
      onchange: toggle,
    });
    return h(
      "label",
      { class: "idml-row", title: text },
      box,
      h("span", { class: "idml-clip" }, text),
    );
  });
  const aside = h("small", {}, "tick, then group");
  return [h("h4", {}, "What makes them one kind? ", aside), ...boxes];
}

/** "72% (173 of 240)", on two lines. */
function withDenominator(text: string): Child {
  const [amount, of] = text.split(/ \(|\)/);
  return [amount, h("br"), h("small", {}, of)];
}

function tableRows(table: Profile["table"]): HTMLElement[] {
  const line = (tag: "th" | "td", cells: Child[]) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  return [
    line("th", ["Feature", "These", "Others", "Effect"]),
    ...table.map(([feature, inside, outside, effect]) =>
      line("td", [feature, ...[inside, outside].map(withDenominator), effect.toFixed(2)]),
    ),
  ];
}
