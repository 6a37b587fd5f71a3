import { newestOnly } from "../bridge/kernel";
import type { Figure } from "../bridge/plotly";
import { Chart } from "../ui/chart";
import { button, hint } from "../ui/controls";
import { count, fill, h } from "../ui/dom";
import type { RuleShell } from "./sections";

const HEIGHT = 205;
// The plot waits, so that the table, the curves and the search come first.
const WAIT_MS = { live: 400, ended: 120 };

interface Plot {
  figure: Figure;
  keys: Int32Array;
  shown: number;
  total: number;
}

const panel = (title: string, aside: HTMLElement, chart: HTMLElement) =>
  h(
    "section",
    {},
    h("div", { class: "idml-row idml-caption" }, h("h3", { class: "idml-grow" }, title), aside),
    chart,
  );

export function curves(shell: RuleShell): HTMLElement {
  const chart = new Chart(shell, "Fitness by generation", HEIGHT);
  const clear = button("Clear earlier runs", () => shell.act("forget_earlier"), {
    class: "idml-quiet",
  });
  shell.store.watch(["curves"], () => {
    chart.show(shell.store.state.curves?.figure);
    clear.hidden = !shell.store.state.curves?.earlier;
  });
  return panel("Fitness of the nests and the archive", clear, chart.element);
}

/** The table's rules by support and confidence. A click chooses one. */
export function scatter(shell: RuleShell): HTMLElement {
  const chart = new Chart(shell, "Rules by support and confidence", HEIGHT);
  const note = h("span", { class: "idml-hint" });
  let plot: Plot | undefined;
  const refresh = newestOnly(async () => {
    const wait = WAIT_MS[shell.store.state.result?.live ? "live" : "ended"];
    await new Promise((resolve) => setTimeout(resolve, wait));
    const { result, query, tab } = shell.store.state;
    if (!result || tab !== "All rules") return;
    plot = await shell.read<Plot>("plot", { query });
    if (!plot) return;
    chart.show(plot.figure);
    note.textContent = [
      plot.shown < plot.total && `the first ${count(plot.shown)} of ${count(plot.total)}`,
      result.live ? "not yet tested" : "faint: not confirmed",
    ]
      .filter(Boolean)
      .join(" · ");
  });
  chart.onClick = ({ customdata }) => {
    if (!plot || typeof customdata !== "number") return;
    const width = plot.keys.length / plot.shown;
    const line = plot.keys.subarray(customdata * width, (customdata + 1) * width);
    void shell.act("choose", { key: [...line].filter((item) => item >= 0) });
  };
  shell.store.watch(["result", "query", "chosen", "tab"], refresh);
  return panel("Rules in the table", note, chart.element);
}

/** The short list's risk ratios: crude and adjusted, or here and on other records. */
export function forest(shell: RuleShell): HTMLElement {
  const chart = new Chart(shell, "Risk ratios of the short list");
  const notes = h("div");
  chart.onClick = ({ pointIndex }) =>
    void shell.act("choose", { key: shell.store.state.forest?.keys[pointIndex] });
  shell.store.watch(["forest"], () => {
    const { forest: shown } = shell.store.state;
    const alone = shown
      ? "To set another year or site beside these, give the widget replicate_on=other_records."
      : "This plots the short list, once it has rules.";
    chart.show(shown?.figure);
    fill(
      notes,
      shown?.notes.length
        ? shown.notes.map(({ text, warn }) => h("p", { class: warn && "idml-warning" }, text))
        : hint(alone),
    );
  });
  return h("div", { class: "idml-forest" }, chart.element, notes);
}
