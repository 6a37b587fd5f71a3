/** What the Review tab shows before an audit and after it. */

import { link } from "../../ui/conflicts";
import { button, hint } from "../../ui/controls";
import { type Child, count, h, percent } from "../../ui/dom";
import type { App, Audit, Measure } from "../state";

export function auditOffer(app: App): Child {
  return [
    hint(
      "Answer for a random sample of patients, without seeing the model's guess. You get each ",
      "cohort's precision, recall and true size, with 95% intervals.",
    ),
    h("div", {}, start(app, "Start an audit")),
  ];
}

export function auditResults(app: App, audit: Audit): Child {
  const cell = (result: Audit["results"][number], measure: Measure) => {
    const words = (value: number | null) =>
      value === null ? "?" : measure === "size" ? count(Math.round(value)) : percent(value);
    const range = `${words(result[`${measure}_low`])}–${words(result[`${measure}_high`])}`;
    return h("td", {}, h("b", {}, words(result[measure])), h("br"), h("small", {}, range));
  };
  const head = ["Cohort", "Precision", "Recall", "True size"].map((text) => h("th", {}, text));
  const lines = audit.results.map((result) =>
    h(
      "tr",
      {},
      h("td", {}, result.cohort, h("br"), h("small", {}, `holds ${count(result.patients)}`)),
      (["precision", "recall", "size"] as const).map((measure) => cell(result, measure)),
    ),
  );
  return [
    h("table", { class: "idml-numbers", "aria-label": "Audit" }, h("tr", {}, head), lines),
    hint(
      `From ${audit.size - audit.open} answers, with 95% intervals. Precision is the share of a `,
      "cohort that belongs there. Recall is the share of those who belong that it holds.",
    ),
    !audit.current &&
      hint("The cohorts have changed since. These figures are of the earlier ones."),
    h(
      "div",
      { class: "idml-row idml-wrap" },
      !audit.learned &&
        button("Learn from these answers", () => link(app, "learn_from_audit", {}), {
          title: "The cohorts improve, and then need a new audit",
        }),
      !audit.current && start(app, "Audit again"),
    ),
  ];
}

const start = (app: App, label: string) =>
  button(label, () => app.act("start_audit"), { class: "idml-strong" });
