import { link } from "../../ui/conflicts";
import { button, hint, iconButton, menu } from "../../ui/controls";
import { type Child, fill, h, plural } from "../../ui/dom";
import { explain, select } from "../actions";
import type { App, Group, Sections, Side } from "../state";
import { card } from "./card";

export function groupsPanel(app: App): HTMLElement {
  const [advice, cards] = [h("div", { class: "idml-advice" }), h("div", { class: "idml-cards" })];
  const { state } = app.store;
  app.store.watch(["groups", "standing", "training"], () => fill(advice, nextStep(app)));
  app.store.watch(["groups"], () => {
    const { list = [], apart = [] } = state.groups ?? {};
    fill(
      cards,
      list.map((group) => groupCard(app, group, list, apart)),
      apart
        .filter((sides) => sides.every(({ rows }) => rows))
        .map(([a, b]) =>
          h("div", { class: "idml-card" }, `${a.name} cannot-link`, chip(app, a, b)),
        ),
    );
  });
  return h("div", {}, advice, coverEveryone(app), cards);
}

function coverEveryone(app: App): HTMLElement {
  const { state } = app.store;
  const box = h("input", {
    type: "checkbox",
    onchange: () => app.act("cover_everyone", { covers: box.checked }),
  });
  const more = { class: "idml-row", title: "Otherwise a cohort takes only those like its group" };
  const element = h(
    "label",
    { ...more, hidden: true },
    box,
    "Everyone belongs in one of these groups",
  );
  app.store.watch(["groups", "standing"], () => {
    const groups = state.groups?.list.length ?? 0;
    box.checked = Boolean(state.groups?.covers);
    // With as many cohorts as groups there is no room for anyone else, ticked or not.
    element.hidden = !box.checked && (groups < 2 || state.standing?.wantedCohorts === groups);
  });
  return element;
}

function nextStep(app: App): Child {
  const { groups: { list = [], apart = [] } = {}, standing } = app.store.state;
  if (!list.length && !apart.length) {
    const step = (title: string, text: string) => h("li", {}, h("b", {}, title), text);
    return [
      h("h3", {}, "Show the map what you mean"),
      h(
        "ol",
        { class: "idml-first-steps" },
        step("Lasso", " patients who belong together. You will see what they have in common."),
        step("New group", " must-links them. Make a group for each kind of patient you want."),
        step("Cannot-link", " the groups that must stay apart."),
        step("Retrain", ", and the cohorts follow."),
        step("Review", " a few patients to set each cohort's size, then audit the result."),
      ),
      hint(
        "Shift-drag adds to a selection and Alt-drag takes away. Click the map, then scroll to zoom.",
      ),
    ];
  }
  const between = apart.filter((sides) => sides.every(({ rows }) => !rows)).length;
  if (between < (list.length * (list.length - 1)) / 2) {
    const sides = list.map(({ name }) => name);
    return h(
      "div",
      { class: "idml-row" },
      h("span", { class: "idml-grow idml-hint" }, "Like groups with no link may share a cohort."),
      button("Cannot-link all", () => link(app, "cannot_link", { sides })),
    );
  }
  if (standing?.untrained) return hint("Add more groups, or press Retrain.");
  return hint("Not right yet? Lasso what is wrong, or answer for a few patients under Review.");
}

function groupCard(app: App, group: Group, all: Group[], apart: Sections["groups"]["apart"]) {
  const { name, rows, strays, reasons } = group;
  const far = apart
    .flatMap(([a, b]): [Side, Side][] => [
      [a, b],
      [b, a],
    ])
    .filter(([near]) => !near.rows && near.name === name)
    .map(([, side]) => side);
  const unlinked = all
    .map((other) => other.name)
    .filter((other) => other !== name && !far.some((side) => !side.rows && side.name === other));
  const keyed = (what: string) => ({ class: "idml-link", "data-key": `${what} ${name}` });
  return card(
    app,
    group,
    [
      group.answered > 0 && h("small", {}, `${group.answered} answered`),
      button(plural(rows.length, "patient"), () => explain(app, rows), keyed("explain")),
      iconButton("trash", `Remove ${name}`, () => app.act("remove_group", { group: group.name })),
    ],
    (far.length > 0 || unlinked.length > 0) &&
      h(
        "div",
        { class: "idml-row idml-wrap" },
        far.length > 0 && h("small", {}, "cannot-link"),
        far.map((side) => chip(app, { name }, side)),
        unlinked.length > 0 &&
          menu("Cannot-link with…", unlinked, (other) =>
            link(app, "cannot_link", { sides: [name, other] }),
          ),
      ),
    reasons.length > 0 &&
      h(
        "div",
        { class: "idml-row idml-wrap" },
        h("small", {}, "because"),
        reasons.map(([query, text]) =>
          removable(text, `Remove the reason ${text}`, () =>
            app.act("remove_reason", { group: name, query }),
          ),
        ),
      ),
    strays.length > 0 &&
      h(
        "div",
        { class: "idml-row" },
        h("span", { class: "idml-strays" }, plural(strays.length, "likely stray")),
        button("Show", () => select(app, strays), keyed("show")),
        button("Drop", () => app.act("drop_strays", { group: group.name }), keyed("drop")),
      ),
  );
}

/** The far side of a cannot-link, with a button that removes the link. */
function chip(app: App, near: Side, far: Side): HTMLElement {
  const sides = [near, far].map(({ name, rows }) => rows ?? name);
  const label = `Remove the cannot-link between ${near.name} and ${far.name}`;
  return removable(far.name, label, () => app.act("remove_link", { sides }));
}

function removable(text: string, label: string, remove: () => void): HTMLElement {
  const shown = h("span", { class: "idml-clip", title: text }, text);
  return h("span", { class: "idml-apart" }, shown, iconButton("close", label, remove));
}
