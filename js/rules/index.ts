import type { RenderProps } from "@anywidget/types";
import { h } from "../ui/dom";
import { statusBar } from "../ui/progress";
import { Shell } from "../ui/shell";
import { FIRST_QUERY } from "./filters";
import { asLeft, question, settings } from "./form";
import { results } from "./results";
import type { Sections } from "./sections";
import { leftOut } from "./steering";
import { transport } from "./transport";
import "./rules.css";
import "./results.css";
import "./shortlist.css";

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
  const found = results(shell);
  const status = h("span");
  store.watch(["result"], () => {
    const { result } = store.state;
    welcome.hidden = Boolean(result);
    found.hidden = !result || Boolean(result.reason);
    reason.hidden = !result?.reason;
    reason.textContent = result?.reason ?? "";
    status.textContent = result?.status ?? "No search yet.";
  });
  store.set({ query: FIRST_QUERY });
  return shell.start(
    question(shell),
    transport(shell, more),
    more,
    asLeft(shell),
    leftOut(shell),
    [welcome, reason, found],
    statusBar(shell, status),
  );
}

export default { render };
