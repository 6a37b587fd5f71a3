import { newestOnly } from "../../bridge/kernel";
import type { Figure } from "../../bridge/plotly";
import { Chart } from "../../ui/chart";
import { button, hint } from "../../ui/controls";
import { fill, h, plural } from "../../ui/dom";
import { select, whenOpen } from "../actions";
import type { App, Rows } from "../state";

/** Scores across rounds, the loss within one, and who moved. */
export function progressPanel(app: App): HTMLElement {
  const { state } = app.store;
  const scores = new Chart(app, "Scores across rounds", 230);
  const loss = new Chart(app, "Loss during the round", 140);
  const [summary, moves] = [hint(), h("div", { class: "idml-stack" })];
  const truth = h("select", {
    class: "idml-grow",
    onchange: () => app.act("score_against", { attribute: truth.value || null }),
  });
  const draw = (chart: typeof loss, command: string) =>
    newestOnly(async () => chart.show(await app.read<Figure | null>(command)));
  const [drawScores, drawLoss] = [draw(scores, "score_chart"), draw(loss, "loss_chart")];

  const listMoves = newestOnly(async () => {
    const flows = (await app.read<{ before: string; after: string; rows: Rows }[]>("moves")) ?? [];
    const lines = flows.map(({ before, after, rows }) =>
      h(
        "div",
        { class: "idml-row" },
        h("span", { class: "idml-grow idml-clip" }, `${before} → ${after}`),
        button(plural(rows.length, "patient"), () => select(app, rows), { class: "idml-link" }),
      ),
    );
    const moved = plural(state.standing?.moved ?? 0, "patient");
    fill(moves, lines.length > 0 && h("h4", {}, `${moved} moved in the last round`), lines);
  });

  whenOpen(app, "Progress", ["standing"], () => {
    const {
      truth: chosen = null,
      checks: [foreseen, answers] = [0, 0],
      round,
    } = state.standing ?? {};
    const names = new Set([chosen ?? [], state.truths ?? []].flat());
    fill(
      truth,
      h("option", { value: "" }, "no reference labels"),
      [...names].map((name) => h("option", { value: name, selected: name === chosen }, name)),
    );
    summary.textContent = answers
      ? `The cohorts foresaw ${foreseen} of ${plural(answers, "answer")} before learning them. Review asks about hard cases; an audit measures all patients.`
      : round
        ? "Nothing has checked the cohorts yet. Answer for a few patients under Review."
        : "Each round's scores appear here once you press Retrain.";
    drawScores();
    drawLoss();
    listMoves();
  });
  whenOpen(app, "Progress", ["progress"], () => state.training && drawLoss());
  const chooser = h(
    "label",
    { class: "idml-row" },
    h("span", { class: "idml-hint" }, "Score against"),
    truth,
  );
  return h("div", {}, chooser, scores.element, summary, loss.element, moves);
}
