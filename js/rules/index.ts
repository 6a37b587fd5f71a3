import type { RenderProps } from "@anywidget/types";
import { h } from "../ui/dom";
import { Shell } from "../ui/shell";
import { curves, scatter } from "./charts";
import { detail } from "./detail";
import { FIRST_QUERY, filters } from "./filters";
import { question, settings } from "./form";
import type { Sections } from "./sections";
import { RuleTable } from "./table";
import { transport } from "./transport";
import "./rules.css";

const STEPS: [string, string][] = [
  ["Keep the records you care about.", "Type a code or a word, such as diabetes, or keep all."],
  ["Choose a consequent.", "It is the outcome that rules should predict."],
  ["Press Run.", "The search sees some of the records, and its rules are tested on the others."],
];

function render({ model, el }: RenderProps): () => void {
  const shell = new Shell<Sections>(model, el);
  const { store } = shell;
  const more = settings(shell);
  const welcome = h(
    "ol",
    { class: "idml-steps" },
    STEPS.map(([step, how]) => h("li", {}, h("b", {}, step), h("p", { class: "idml-hint" }, how))),
  );
  const reason = h("p", { class: "idml-reason" });
  const results = h(
    "div",
    {},
    h(
      "div",
      { class: "idml-plots" },
      curves(shell),
      scatter(shell, (key) => shell.act("choose", { key })),
    ),
    filters(shell),
    h("div", { class: "idml-findings" }, new RuleTable(shell).element, detail(shell)),
  );
  const status = h("div", { class: "idml-status" });
  store.watch(["result"], () => {
    const { result } = store.state;
    welcome.hidden = Boolean(result);
    results.hidden = !result || Boolean(result.reason);
    reason.hidden = !result?.reason;
    reason.textContent = result?.reason ?? "";
    status.textContent = result?.status ?? "No search yet.";
  });
  store.set({ query: FIRST_QUERY });
  // A miner tells no one when a cell changes it, so look again when the user comes back.
  shell.root.addEventListener("pointerenter", () => store.sync());
  return shell.start(
    question(shell),
    transport(shell, more),
    more,
    shell.notice,
    [welcome, reason, results],
    status,
  );
}

export default { render };
