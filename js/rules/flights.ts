import { newestOnly } from "../bridge/kernel";
import type { Figure } from "../bridge/plotly";
import { Chart } from "../ui/chart";
import { hint, iconButton } from "../ui/controls";
import { count, fill, h } from "../ui/dom";
import { cell } from "./rows";
import type { RuleShell } from "./sections";

interface Flight {
  nest: string;
  egg: string;
  dropped: string[];
  added: string[];
  step: number;
  move: "range" | "edits";
  nest_fitness: string;
  egg_fitness: string;
  host_fitness: string;
  fate: string;
}

interface Flights {
  generation: number;
  first: number;
  last: number;
  since: number;
  rows: Flight[];
  figure: Figure;
}

const LONGEST_BAR = 8;
const HEADINGS = {
  "From nest to egg": "The rule that the cuckoo left, over the rule that it laid",
  "Lévy step": "How many edits were made, or how many bands a range's end moved",
  Fitness: "Of the nest, over that of the egg. A rule that fails a filter has none",
  Fate: "An egg hatches if it is new, and fitter than the random nest that it is laid in",
};

/** A rule with some of its parts marked. */
const marked = (rule: string, parts: string[], tag: "del" | "ins") =>
  rule.split(/( & | → (?:less )?)/).map((part) => (parts.includes(part) ? h(tag, {}, part) : part));

function row(flight: Flight): HTMLElement {
  const { nest, egg, dropped, added, step, move, fate } = flight;
  const width = `width: ${Math.min(step / LONGEST_BAR, 1) * 100}%`;
  return h(
    "tr",
    {},
    h(
      "td",
      { title: `${nest}\n${egg}` },
      h("div", { class: "idml-hint" }, marked(nest, dropped, "del")),
      h("div", {}, marked(egg, added, "ins")),
    ),
    cell(
      h(
        "span",
        { class: "idml-row idml-so-far" },
        h("span", { class: "idml-bar" }, h("span", { style: width })),
        step.toFixed(2),
      ),
      move === "range" ? "moved a range" : "made edits",
    ),
    h(
      "td",
      {},
      h("div", { class: "idml-hint" }, flight.nest_fitness),
      h("div", {}, flight.egg_fitness),
    ),
    cell(
      fate === "hatched" ? h("b", { class: "idml-good" }, "✓ hatched") : fate,
      `host ${flight.host_fitness}`,
    ),
  );
}

/** Ten flights of one generation, and how far the recent ones flew. */
export function flights(shell: RuleShell): HTMLElement {
  const body = h("tbody");
  const chart = new Chart(shell, "Flights by the length of their Lévy step", 230);
  const [caption, note, empty] = [h("h3", { class: "idml-grow" }), hint(), hint()];
  let shown: Flights | null | undefined;
  /** Null follows the search. */
  let wanted: number | null = null;

  const refresh = newestOnly(async () => {
    if (shell.store.state.tab !== "Flights" || !shell.store.state.result) return;
    shown = await shell.read<Flights | null>("flights", { generation: wanted });
    empty.hidden = Boolean(shown);
    empty.textContent = "No cuckoo has flown yet. Press Run or Continue to watch them.";
    caption.textContent = shown
      ? `Some flights of generation ${count(shown.generation)}, hatched ones first`
      : "";
    fill(body, shown?.rows.map(row));
    chart.show(shown?.figure);
    note.textContent = shown
      ? `A sample of generations ${count(shown.since)} to ${count(shown.generation)}. Most flights ` +
        "are short, and refine a rule. A few are long, and leave it behind."
      : "";
    previous.setAttribute("aria-disabled", String(shown?.generation === shown?.first));
    next.setAttribute("aria-disabled", String(shown?.generation === shown?.last));
  });
  const turn = (step: number) => {
    if (!shown) return;
    const generation = Math.max((wanted ?? shown.last) + step, shown.first);
    wanted = generation < shown.last ? generation : null;
    refresh();
  };
  const previous = iconButton("previous", "Earlier generation", () => turn(-1));
  const next = iconButton("next", "Later generation", () => turn(1));
  shell.store.watch(["result"], () => {
    wanted = null;
  });
  shell.store.watch(["result", "tab"], refresh);

  const heads = Object.entries(HEADINGS).map(([label, title]) =>
    h("th", { scope: "col", title }, label),
  );
  const table = h("table", { "aria-label": "Flights" }, h("thead", {}, h("tr", {}, heads)), body);
  return h(
    "div",
    { class: "idml-findings idml-flights" },
    h(
      "div",
      {},
      h("div", { class: "idml-row idml-pager" }, caption, previous, next),
      h("div", { class: "idml-sheet" }, table, empty),
    ),
    h("aside", { class: "idml-detail" }, chart.element, note),
  );
}
