import { button, hint } from "../ui/controls";
import { type Child, count, fill, h } from "../ui/dom";
import { adjustedCell, cell, markChosen, ratioCell, ruleRow } from "./rows";
import type { Item, Listed, Rule, RuleShell } from "./sections";
import { leaveOut } from "./steering";

const heading = (label: string, title: string) => h("th", { scope: "col", title }, label);

const line = ({ name, title }: Item, lead: string, more?: Child) =>
  h(
    "div",
    { class: "idml-condition", title: title ? `${name}: ${title}` : name },
    h("span", { class: "idml-hint idml-lead" }, lead),
    h(
      "span",
      {},
      h("b", {}, title || name),
      title && [" ", h("span", { class: "idml-hint" }, name)],
    ),
    more,
  );

/** A few confirmed rules that each add cases, with their near-duplicates folded beneath them. */
export function shortlist(shell: RuleShell): HTMLElement {
  const { store } = shell;
  const coverage = h("p", { class: "idml-coverage", role: "status" });
  const [head, body, guarantee] = [h("tr"), h("tbody"), hint()];
  const table = h("table", { "aria-label": "Short list" }, h("thead", {}, head), body);
  const unfolded = new Set<string>();

  function row(rule: Rule, place: string, listed?: Listed): HTMLElement {
    const { items, shown, lower } = rule;
    const [consequent, ...conditions] = items;
    const single = store.state.shortlist?.one_consequent;
    const words = [
      conditions.map((item, at) => line(item, at ? "&" : "", leaveOut(shell, item))),
      !single && line(consequent, lower ? "↓" : "→"),
      listed && listed.n_folded > 0 && foldButton(listed),
    ];
    const cells = [
      h("td", {}, words),
      cell(shown.confidence, `${shown.count} of ${shown.antecedent_count}`),
      single && (listed ? addsCell(listed) : h("td")),
      ratioCell(rule),
      store.state.result?.adjusted_for && adjustedCell(rule),
    ];
    const element = ruleRow(shell, rule, place, cells);
    element.classList.toggle("idml-folded", !listed);
    return element;
  }

  function foldButton({ key, n_folded: n, folded }: Listed): HTMLElement {
    const open = unfolded.has(key.join());
    const onclick = (event: MouseEvent) => {
      event.stopPropagation();
      if (!unfolded.delete(key.join())) unfolded.add(key.join());
      draw();
    };
    const some = open && n > folded.length ? `, the first ${folded.length} shown` : "";
    return button(`${count(n)} overlapping${some}`, () => {}, {
      onclick,
      class: "idml-quiet idml-fold",
      "aria-expanded": open,
      "data-key": `fold ${key}`,
    });
  }

  function draw(): void {
    const { shortlist: list, result } = store.state;
    const hadFocus = body.matches(":focus-within");
    const waiting = result?.live ? "The short list is made when the search ends." : "One moment…";
    coverage.textContent = list?.coverage ?? waiting;
    guarantee.textContent = list?.guarantee.text ?? "";
    guarantee.classList.toggle("idml-warning", Boolean(list?.guarantee.warn));
    table.hidden = !list?.rows.length;
    fill(
      head,
      heading("Rule", "Click a rule to see what lies behind it"),
      heading("Risk", "Of the records with the conditions, the share with the consequent"),
      list?.one_consequent &&
        (list.rows[0]?.lower
          ? heading("Adds", "Records that no rule above has; beneath, the cases among them")
          : heading(
              "Adds",
              "Cases that no rule above has; beneath, the share of all cases so far",
            )),
      heading("Risk ratio", "Against all other records; beneath, its 95% interval"),
      result?.adjusted_for &&
        heading("Adjusted", `The risk ratio among records alike in ${result.adjusted_for}`),
    );
    fill(
      body,
      list?.rows.map((rule, at) => [
        row(rule, `listed ${at}`, rule),
        unfolded.has(rule.key.join()) &&
          rule.folded.map((other, below) => row(other, `folded ${at} ${below}`)),
      ]),
    );
    markChosen(shell, body);
    if (hadFocus && !body.matches(":focus-within")) body.rows[0]?.focus({ preventScroll: true });
  }

  store.watch(["shortlist", "result"], draw);
  store.watch(["chosen"], () => markChosen(shell, body));
  store.watch(["controls"], () => {
    table.setAttribute("aria-busy", String(Boolean(store.state.controls?.steering)));
  });
  return h(
    "div",
    { class: "idml-short" },
    coverage,
    h("div", { class: "idml-sheet" }, table),
    guarantee,
  );
}

function addsCell({ added, added_records, recall, recall_shown, lower }: Listed): HTMLElement {
  if (lower) return cell(`+${count(added_records)}`, `+${count(added)}`);
  const bar = h("span", { class: "idml-bar" }, h("span", { style: `width: ${recall * 100}%` }));
  return cell(`+${count(added)}`, h("span", { class: "idml-row idml-so-far" }, bar, recall_shown));
}
