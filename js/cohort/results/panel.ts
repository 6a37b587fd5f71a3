import { newestOnly } from "../../bridge/kernel";
import { button } from "../../ui/controls";
import { h } from "../../ui/dom";
import { type Bytes, download } from "../../ui/download";
import { whenOpen } from "../actions";
import type { App } from "../state";
import { courseView, outcomeView, stabilityView } from "./charts";
import type { Asked, Choices, View } from "./parts";
import { tableView } from "./table";
import "./results.css";

/** What goes into a paper, one view at a time. Its tables need room, so it covers the map. */
export function resultsPanel(app: App): HTMLElement {
  const asked: Asked = { also: [], outcome: "", time: null, course: "" };
  const table = tableView(app, asked);
  const views = new Map([
    ["Table 1", table],
    ["Outcome", outcomeView(app, asked)],
    ["Course", courseView(app, asked)],
    ["Stability", stabilityView(app)],
  ]);
  const fresh = new Set<View>();
  let [shown, offered] = [table, false];

  const refresh = newestOnly(async () => {
    if (!offered) {
      const choices = await app.read<Choices>("result_choices");
      if (!choices) return;
      offered = true;
      Object.assign(asked, { also: [], time: null, course: "" });
      for (const view of views.values()) view.offer?.(choices);
    }
    if (!fresh.has(shown)) shown.refresh?.();
    fresh.add(shown);
  });
  const switches = [...views].map(([name, view]) => {
    const element = button(name, () => {
      show(view);
      refresh();
    });
    return { view, element };
  });
  const show = (chosen: View) => {
    shown = chosen;
    for (const { view, element } of switches) {
      view.element.hidden = view !== chosen;
      element.ariaPressed = String(view === chosen);
    }
  };
  show(table);
  app.store.watch(["truths"], () => {
    offered = false;
  });
  whenOpen(app, "Results", ["cohorts", "truths"], () => {
    fresh.clear();
    refresh();
  });

  const bar = h(
    "div",
    { class: "idml-row idml-views" },
    switches.map(({ element }) => element),
    reportButton(app, asked),
  );
  const elements = switches.map(({ view }) => view.element);
  return h("div", { class: "idml-results" }, bar, elements);
}

/** The kernel writes the report in the background, and the view that asked for it saves it. */
function reportButton(app: App, asked: Asked): HTMLElement {
  const { state } = app.store;
  let waiting = false;
  const collect = async () => {
    element.disabled = Boolean(state.analysing?.busy);
    if (!waiting || !state.analysing?.report) return;
    waiting = false;
    download("report.html", "text/html", await app.act<Bytes | null>("take_report"));
  };
  const start = async () => {
    waiting = (await app.act("start_report", asked)) !== undefined;
    await collect();
  };
  const title = "One page with these results, stability and the method. Small counts are masked.";
  const element = button("Download report", start, { class: "idml-link", title });
  app.store.watch(["analysing"], collect);
  return element;
}
