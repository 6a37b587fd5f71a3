import { link } from "../ui/conflicts";
import { button, hint } from "../ui/controls";
import { type Child, count, fill, h } from "../ui/dom";
import { points, share } from "./format";
import type { Detail, RuleShell } from "./sections";

function twoByTwo({ cells, items: [outcome] }: Detail): HTMLElement {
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
        [count(cases), count(others), share(cases / (cases + others))].map((cell) =>
          h("td", {}, cell),
        ),
      ),
    ),
  );
}

/** For each condition, a bar from the confidence without it up to the rule's. */
function contributions({ items, without, confidence }: Detail): Child {
  return without.map(({ confidence_without: before, adds }, at) =>
    h(
      "div",
      { class: "idml-adds", title: items[at + 1]?.title },
      h(
        "div",
        { class: "idml-row" },
        h("b", { class: "idml-grow idml-clip" }, items[at + 1]?.name),
        h("span", { class: "idml-hint" }, `${share(before)} → ${share(confidence)}`),
        h("b", {}, points(adds)),
      ),
      h(
        "div",
        { class: "idml-bar", "aria-hidden": true },
        h("span", { style: `width: ${before * 100}%` }),
        h("span", { style: `width: ${adds * 100}%` }),
      ),
    ),
  );
}

function weighted({ weighted_count: cases, weighted_antecedent_count: all }: Detail): Child {
  if (cases === undefined || !all) return null;
  const [some, of] = [cases, all].map((value) => count(Math.round(value)));
  return h(
    "div",
    { class: "idml-weighted" },
    h("h4", {}, "Weighted to the population"),
    hint(`About ${some} of ${of} (${share(cases / all)}). All figures above are unweighted.`),
  );
}

function groupButton(shell: RuleShell): HTMLElement {
  const said = hint("Its patients are lit on the map.");
  said.setAttribute("role", "status");
  const done = () => {
    said.textContent = "They are now a group.";
  };
  const make = button("Make a group", () => link(shell, "make_group", {}, done), {
    title: "Must-link the patients who meet the conditions",
  });
  return h("div", { class: "idml-row" }, make, said);
}

/** The chosen rule: a sentence, its 2x2 counts, and what each condition adds. */
export function detail(shell: RuleShell): HTMLElement {
  const element = h("aside", { class: "idml-detail", "aria-label": "Chosen rule", tabindex: 0 });
  shell.store.watch(["chosen"], () => {
    const rule = shell.store.state.chosen;
    if (!rule) {
      fill(element, hint("Choose a rule in the table or the plot to see what lies behind it."));
      return;
    }
    fill(
      element,
      shell.store.state.choices?.linked && groupButton(shell),
      h("p", { class: "idml-sentence" }, rule.sentence),
      h("p", { class: `idml-verdict ${rule.confirmed ? "idml-good" : ""}` }, rule.verdict),
      twoByTwo(rule),
      h("div", {}, h("h4", {}, "What each condition adds, in points"), contributions(rule)),
      weighted(rule),
    );
  });
  return element;
}
