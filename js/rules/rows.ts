/** What the short list and the table of all rules share. */
import { type Child, h } from "../ui/dom";
import type { Rule, RuleShell } from "./sections";

/** The main line and a quieter one beneath it. */
export const cell = (main: Child, beneath?: Child, title?: string) =>
  h("td", { title }, h("div", {}, main), h("small", {}, beneath));

export const ratioCell = ({ shown }: Rule) => cell(shown.risk_ratio, shown.risk_ratio_interval);

export const adjustedCell = ({ shown, explained }: Rule) =>
  explained
    ? cell(
        shown.adjusted_risk_ratio,
        h("b", { class: "idml-warning" }, "explained"),
        `Adjusting explains the crude ratio. ${shown.adjusted_risk_ratio_interval ?? ""}`,
      )
    : cell(shown.adjusted_risk_ratio, shown.adjusted_risk_ratio_interval);

/**
 * A row that a click or Enter chooses, and arrow keys leave. It is keyed by its `place`, so that
 * the focus stays in the table as its rules change.
 */
export function ruleRow(shell: RuleShell, rule: Rule, place: string, cells: Child): HTMLElement {
  const onkeydown = (event: KeyboardEvent) => {
    const neighbour = {
      ArrowDown: row.nextElementSibling,
      ArrowUp: row.previousElementSibling,
      Enter: row,
      " ": row,
    }[event.key];
    if (neighbour === undefined || event.target !== row) return;
    event.preventDefault();
    if (!(neighbour instanceof HTMLElement)) return;
    neighbour.focus();
    neighbour.click();
  };
  const onclick = () => shell.act("choose", { key: rule.key });
  const attributes = { tabindex: 0, "data-key": place, "data-rule": rule.key.join() };
  const row: HTMLElement = h("tr", { ...attributes, onclick, onkeydown }, cells);
  return row;
}

export function markChosen(shell: RuleShell, body: HTMLTableSectionElement): void {
  const chosen = shell.store.state.chosen?.key.join();
  for (const row of body.rows)
    row.setAttribute("aria-current", String(row.dataset.rule === chosen));
}
