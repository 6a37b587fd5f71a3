/** The views of an outcome, a course and stability. */

import type { Figure } from "../../bridge/plotly";
import { Chart } from "../../ui/chart";
import { button, hint } from "../../ui/controls";
import { type Child, fill, h } from "../../ui/dom";
import type { App } from "../state";
import { type Asked, asking, inPython, suggesting, type View } from "./parts";

interface Drawn {
  chart: Figure;
  note: string;
  caution: string;
}

const quoted = JSON.stringify;

function drawing(app: App, label: string, invitation: string) {
  const chart = new Chart(app, label);
  const [caution, note] = [h("p", { class: "idml-caution" }), hint()];
  const show = (drawn?: Drawn, python?: Child) => {
    chart.show(drawn?.chart);
    caution.textContent = drawn?.caution ?? "";
    caution.hidden = !drawn?.caution;
    fill(note, drawn ? [drawn.note, " ", python] : invitation);
  };
  show();
  return {
    show,
    body: h("div", { class: "idml-stack idml-scrolls" }, caution, chart.element, note),
  };
}

export function outcomeView(app: App, asked: Asked): View {
  const invitation = "Name an outcome: a yes-or-no attribute, or a query such as stay_days>7.";
  const { show, body } = drawing(app, "Outcome by cohort", invitation);
  type Args = Pick<Asked, "outcome" | "time">;
  const { ask, problem } = asking<Args, Drawn>(app, "outcome", body, (drawn, args) => {
    Object.assign(asked, args);
    show(
      drawn,
      inPython("outcomes", quoted(args.outcome), args.time && `time=${quoted(args.time)}`),
    );
  });
  const refresh = () => {
    const outcome = field.input.value.trim();
    if (outcome) return ask({ outcome, time: time.value || null });
    Object.assign(asked, { outcome, time: null });
    problem.hidden = true;
    show();
  };
  const field = suggesting("Outcome", "Outcome, such as outcome=died", refresh);
  const time = h("select", { "aria-label": "Time to the outcome", onchange: refresh });
  const controls = h("div", { class: "idml-row" }, field.elements, time);
  return {
    element: h("div", { class: "idml-stack" }, controls, problem, body),
    offer: ({ outcomes, outcome, times }) => {
      field.suggest(outcomes.map((name) => [name]));
      field.input.value = asked.outcome = outcome;
      fill(
        time,
        h("option", { value: "" }, "Risk"),
        times.map((name) => h("option", { value: name }, `Survival over ${name}`)),
      );
    },
    refresh,
  };
}

export function courseView(app: App, asked: Asked): View {
  const { show, body } = drawing(app, "Course by cohort", "Name a measurement or a code.");
  const { ask, problem } = asking<{ what: string }, Drawn>(
    app,
    "course_of",
    body,
    (drawn, { what }) => {
      asked.course = what;
      show(drawn, inPython("course_of", quoted(what)));
    },
  );
  const refresh = () => {
    const what = field.input.value.trim();
    if (what) return ask({ what });
    asked.course = "";
    problem.hidden = true;
    show();
  };
  const field = suggesting("Course of", "A measurement, a code such as I50*, or words", refresh);
  const controls = h("div", { class: "idml-row" }, field.elements);
  return {
    element: h("div", { class: "idml-stack" }, controls, problem, body),
    offer: ({ codes, course }) => {
      field.suggest(codes);
      field.input.value = course;
    },
    refresh,
  };
}

export function stabilityView(app: App): View {
  const { state } = app.store;
  const cohorts = new Chart(app, "Stability of each cohort");
  const counts = new Chart(app, "Agreement by number of clusters");
  const [summary, note] = [h("p", { class: "idml-grow" }), hint()];
  const check = button("Check stability", () => app.act("check_stability"), {
    class: "idml-strong",
  });
  const use = h("span");
  const retrain = async (n: number) => {
    if ((await app.act("count_cohorts", { n })) !== undefined) await app.act("retrain");
  };
  app.store.watch(["stability", "analysing", "cohorts", "training"], () => {
    const { stability, analysing } = state;
    summary.textContent =
      stability?.summary ??
      "Would these cohorts come back? This makes the study again ten times, each from 80% of the patients and with another seed.";
    check.hidden = Boolean(stability);
    check.disabled = Boolean(analysing?.busy);
    const best = stability?.best;
    const differs = best && best !== state.cohorts?.list.length && !state.standing?.taught;
    const more = { class: "idml-strong", disabled: state.training };
    fill(use, !!differs && button(`Retrain with ${best} cohorts`, () => retrain(best), more));
    const legend = "Dots are means over the repeats, and lines and bands their range. ";
    fill(note, stability && [legend, "From 0.75 a cohort is stable. ", inPython("stability")]);
  });
  app.store.watch(["stability"], () => {
    cohorts.show(state.stability?.cohorts);
    counts.show(state.stability?.counts);
  });
  const charts = h("div", { class: "idml-side-by-side" }, cohorts.element, counts.element);
  const top = h("div", { class: "idml-row" }, summary, check, use);
  return { element: h("div", { class: "idml-stack idml-scrolls" }, top, charts, note) };
}
