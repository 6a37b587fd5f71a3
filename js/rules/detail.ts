import { link } from "../ui/conflicts";
import { button, hint } from "../ui/controls";
import { type Child, count, fill, h } from "../ui/dom";
import type { Detail, RuleShell } from "./sections";
import { leaveOut } from "./steering";

function twoByTwo({ cells, risks, items: [outcome] }: Detail): HTMLElement {
  const heads = [outcome.name, "not", "risk"];
  return h(
    "table",
    { "aria-label": "2 by 2 counts" },
    h(
      "tr",
      {},
      h("td"),
      heads.map((head) => h("th", { scope: "col", class: "idml-clip", title: head }, head)),
    ),
    cells.map(([cases, others], at) =>
      h(
        "tr",
        {},
        h("th", { scope: "row" }, at ? "Others" : "Conditions met"),
        [count(cases), count(others), risks[at]].map((cell) => h("td", {}, cell)),
      ),
    ),
  );
}

/** For each condition, a bar between the confidence without it and the rule's. */
function contributions(shell: RuleShell, { items, without, confidence, shown }: Detail): Child {
  const scale = 100 / Math.max(confidence, ...without.map((before) => before.confidence));
  return items.slice(1).map((item, at) => {
    const before = without[at];
    if (!before) return null;
    const widths = [
      Math.min(before.confidence, confidence),
      Math.abs(confidence - before.confidence),
    ];
    return h(
      "div",
      { class: "idml-adds", title: item.title },
      h(
        "div",
        { class: "idml-row" },
        h("b", { class: "idml-grow idml-clip" }, item.name),
        h("span", { class: "idml-hint" }, `${before.shown} → ${shown.confidence}`),
        h("b", {}, before.adds),
      ),
      h(
        "div",
        { class: "idml-bar", "aria-hidden": true },
        widths.map((width) => h("span", { style: `width: ${width * scale}%` })),
      ),
      leaveOut(shell, item),
    );
  });
}

function groupButton(shell: RuleShell): HTMLElement {
  const said = hint();
  said.setAttribute("role", "status");
  const done = () => {
    said.textContent = "They are now a group.";
  };
  const make = button("Make a group", () => link(shell, "make_group", {}, done), {
    title: "Must-link the patients who meet the conditions",
  });
  const element = h("div", { class: "idml-row", "data-notices": true }, make, said);
  shell.store.watch(["chosen", "subject"], () => {
    element.hidden = !shell.store.state.choices?.linked || !shell.store.state.chosen;
    said.textContent = "Its patients are lit on the map.";
  });
  return element;
}

/** The chosen rule: a sentence, its 2x2 counts, and what each condition adds. */
export function detail(shell: RuleShell): HTMLElement {
  const element = h("div", { style: "display: contents" });
  shell.store.watch(["chosen"], () => {
    const rule = shell.store.state.chosen;
    if (!rule) {
      fill(element, hint("Click a rule to see what lies behind it."));
      return;
    }
    fill(
      element,
      h("p", { class: "idml-sentence" }, rule.sentence),
      rule.adjusted && h("p", { class: rule.explained && "idml-warning" }, rule.adjusted),
      h("p", { class: `idml-verdict ${rule.confirmed ? "idml-good" : ""}` }, rule.verdict),
      twoByTwo(rule),
      h("div", {}, h("h4", {}, "What each condition adds, in points"), contributions(shell, rule)),
      rule.population && h("p", { class: "idml-weighted idml-hint" }, rule.population),
    );
  });
  const attributes = { class: "idml-detail", "aria-label": "Chosen rule", tabindex: 0 };
  return h("aside", attributes, groupButton(shell), element);
}
