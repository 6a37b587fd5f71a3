import { button, hint } from "../../ui/controls";
import { fill, h, percent } from "../../ui/dom";
import { NONE, sameRows } from "../rows";
import type { App } from "../state";

interface Definition {
  rules: [rule: string, precision: number, recall: number][];
  design: string;
  summary: string;
  code: Record<string, string>;
}

/** Inclusion rules for the selected patients, on request. */
export function definition(app: App): HTMLElement {
  const element = h("div", { class: "idml-stack" });
  let rows = NONE;
  const offer = () => {
    const { selection = NONE } = app.store.state;
    if (sameRows(selection, rows)) return; // this view's own selection, sent back
    rows = selection;
    fill(element, button("Describe as rules", describe));
  };

  const describe = async () => {
    const asked = rows;
    const found = await app.read<Definition>("describe", { rows });
    if (!found || asked !== rows) return;
    const rules = found.rules.map(([rule, precision, recall], index) =>
      h(
        "li",
        {},
        index > 0 && h("b", {}, "or "),
        rule,
        h("div", {}, h("small", {}, `precision ${percent(precision)}, recall ${percent(recall)}`)),
      ),
    );
    const snippets = Object.entries(found.code).map(([language, code]) =>
      h(
        "details",
        {},
        h("summary", { class: "idml-hint" }, language),
        h("pre", { tabindex: 0 }, code),
      ),
    );
    fill(
      element,
      h(
        "div",
        { class: "idml-card idml-rules" },
        h("h4", {}, "Inclusion rules"),
        found.design && hint(found.design),
        h("ul", {}, rules),
        hint(found.summary),
        snippets,
      ),
    );
  };
  app.store.watch(["selection"], offer);
  return element;
}
