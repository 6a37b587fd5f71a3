import { newestOnly } from "../bridge/kernel";
import type { Figure } from "../bridge/plotly";
import { Chart } from "../ui/chart";
import { button } from "../ui/controls";
import { count, h } from "../ui/dom";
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
  const chart = new Chart(shell, "Best and mean fitness by generation", HEIGHT);
  const clear = button("Clear earlier runs", () => shell.act("forget_earlier"), {
    class: "idml-quiet",
  });
  shell.store.watch(["curves"], () => {
    chart.show(shell.store.state.curves?.figure);
    clear.hidden = !shell.store.state.curves?.earlier;
  });
  return panel("Fitness of the nests", clear, chart.element);
}

/** The table's rules by support and confidence. A click chooses one. */
export function scatter(shell: RuleShell, choose: (key: number[]) => void): HTMLElement {
  const chart = new Chart(shell, "Rules by support and confidence", HEIGHT);
  const note = h("span", { class: "idml-hint" });
  let plot: Plot | undefined;
  const refresh = newestOnly(async () => {
    const wait = WAIT_MS[shell.store.state.result?.live ? "live" : "ended"];
    await new Promise((resolve) => setTimeout(resolve, wait));
    const { result, query } = shell.store.state;
    if (!result) return;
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
    choose([...line].filter((item) => item >= 0));
  };
  shell.store.watch(["result", "query", "chosen"], refresh);
  return panel("Rules in the table", note, chart.element);
}
