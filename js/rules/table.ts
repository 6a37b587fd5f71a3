import { newestOnly } from "../bridge/kernel";
import { button, hint, iconButton } from "../ui/controls";
import { count, fill, h } from "../ui/dom";
import { queryOf, refine } from "./filters";
import { adjustedCell, cell, markChosen, ratioCell, ruleRow } from "./rows";
import type { Rule, RuleShell } from "./sections";

interface Page {
  rows: Rule[];
  number: number;
  pages: number;
  first: number;
  total: number;
}

interface Column {
  sort: string;
  label: string;
  meaning: string;
  cell(rule: Rule): HTMLElement;
}

const COLUMNS: Column[] = [
  {
    sort: "conditions",
    label: "Rule",
    meaning: "Sorts by the number of conditions",
    cell: ({ items: [consequent, ...conditions], lower }) => {
      const arrow = lower ? " → less " : " → ";
      const titles = conditions.map(({ name, title }) => title || name).join(" & ");
      const words = `${titles}${arrow}${consequent.title || consequent.name}`;
      const names = conditions.map(({ name }) => name).join(" & ");
      const main = [h("b", {}, names), h("span", { class: "idml-hint" }, arrow, consequent.name)];
      return cell(main, words, `${names}${arrow}${consequent.name}\n${words}`);
    },
  },
  {
    sort: "count",
    label: "Count",
    meaning: "Records with the conditions and the consequent; beneath, their share (support)",
    cell: ({ shown }) => cell(shown.count, shown.support),
  },
  {
    sort: "confidence",
    label: "Conf.",
    meaning: "Confidence: of the records with the conditions, the share with the consequent",
    cell: ({ shown }) => cell(shown.confidence),
  },
  {
    sort: "improvement",
    label: "Gain",
    meaning: "Percentage points of confidence above the rule's best simpler form",
    cell: ({ shown }) => cell(shown.improvement),
  },
  {
    sort: "lift",
    label: "Lift",
    meaning: "Confidence over the base rate",
    cell: ({ shown }) => cell(shown.lift),
  },
  {
    sort: "risk_ratio",
    label: "Risk ratio",
    meaning: "Risk with the conditions over risk without them; beneath, its 95% interval",
    cell: ratioCell,
  },
  {
    sort: "adjusted_risk_ratio",
    label: "Adjusted",
    meaning: "The Mantel-Haenszel risk ratio, among records alike in what is adjusted for",
    cell: adjustedCell,
  },
  {
    sort: "fitness",
    label: "Fitness",
    meaning: "The score that the search maximises",
    cell: ({ shown }) => cell(shown.fitness),
  },
  {
    sort: "p_value",
    label: "Confirmed",
    meaning: "Whether it beats its simpler forms on held-out records; beneath, the corrected p",
    cell: ({ tested, descriptive, confirmed, shown }) =>
      tested && !descriptive
        ? cell(confirmed ? h("b", { class: "idml-good" }, "✓ yes") : "no", `p ${shown.p_value}`)
        : cell("–", descriptive && "description"),
  },
];

/** One page of the rules at a time; the kernel sorts, filters and pages. */
export class RuleTable {
  readonly element: HTMLElement;
  private readonly head = h("tr");
  private readonly body = h("tbody");
  private readonly empty = hint();
  private readonly range = h("span", { class: "idml-hint idml-grow", role: "status" });
  private readonly previous = iconButton("previous", "Previous page", () => this.turn(-1));
  private readonly next = iconButton("next", "Next page", () => this.turn(1));
  private readonly pages = h("span", { class: "idml-hint" });
  private readonly number = h("input", {
    type: "number",
    min: 1,
    "aria-label": "Page",
    onchange: () => this.show((Math.trunc(this.number.valueAsNumber) || 1) - 1),
  });
  private page: Page | undefined;
  /** The page to show; null for the chosen rule's. */
  private wanted: number | null = 0;
  private pressed = false;
  private chosenKey = "";
  private search: string | undefined;

  constructor(private readonly shell: RuleShell) {
    const { store } = shell;
    store.watch(["query"], () => {
      this.drawHead();
      this.show(0);
    });
    store.watch(["result"], () => {
      this.drawHead();
      if (this.search !== store.state.result?.search) this.wanted = 0;
      this.search = store.state.result?.search;
      this.refresh();
    });
    store.watch(["chosen"], () => {
      const key = store.state.chosen?.key.join() ?? "";
      const elsewhere = !this.page?.rows.some((rule) => rule.key.join() === key);
      if (key && key !== this.chosenKey && elsewhere && !store.state.result?.live) this.show(null);
      this.chosenKey = key;
      markChosen(shell, this.body);
    });
    // Rows that were replaced between press and release would swallow the click.
    this.body.addEventListener("pointerdown", () => this.hold(true));
    for (const end of ["click", "pointerleave"]) {
      this.body.addEventListener(end, () => this.hold(false));
    }
    this.body.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.turn(step);
    });
    this.element = h(
      "div",
      { class: "idml-rules" },
      h(
        "div",
        { class: "idml-sheet" },
        h("table", { "aria-label": "Rules" }, h("thead", {}, this.head), this.body),
        this.empty,
      ),
      h("div", { class: "idml-row idml-pager" }, [
        this.range,
        this.previous,
        this.number,
        this.pages,
        this.next,
      ]),
    );
  }

  private hold(pressed: boolean): void {
    const released = this.pressed && !pressed;
    this.pressed = pressed;
    if (released) this.drawBody();
  }

  private turn(step: number): void {
    const last = (this.page?.pages ?? 1) - 1;
    this.show(Math.min(Math.max((this.wanted ?? 0) + step, 0), last));
  }

  private show(number: number | null): void {
    this.wanted = number;
    this.refresh();
  }

  private readonly refresh = newestOnly(async () => {
    if (!this.shell.store.state.result) return;
    const number = this.wanted;
    this.page = await this.shell.read<Page>("page", { query: queryOf(this.shell), number });
    if (this.page && this.wanted === number) this.wanted = this.page.number;
    if (!this.pressed) this.drawBody();
  });

  private drawHead(): void {
    const { sort, descending } = queryOf(this.shell);
    const heads = this.columns().map((column) => {
      const present = column.sort === sort;
      const change = () =>
        refine(this.shell, {
          sort: column.sort,
          descending: present ? !descending : column.sort !== "p_value",
        });
      return h(
        "th",
        {
          scope: "col",
          "data-column": column.sort,
          "aria-sort": present ? (descending ? "descending" : "ascending") : null,
        },
        button(column.label, change, { title: column.meaning }),
      );
    });
    fill(this.head, heads);
  }

  private drawBody(): void {
    if (!this.page) return;
    const { rows, number, pages, first, total } = this.page;
    fill(
      this.body,
      rows.map((rule, at) => this.row(rule, at)),
    );
    markChosen(this.shell, this.body);
    const { result } = this.shell.store.state;
    const unconfirmed = result?.live && queryOf(this.shell).confirmed;
    this.empty.hidden = total > 0;
    this.empty.textContent = unconfirmed
      ? "Rules are confirmed when the search ends."
      : (result?.reason ?? "No rule matches.");
    const last = first + rows.length - 1;
    this.range.textContent = total ? `${count(first)}–${count(last)} of ${count(total)}` : "";
    if (!result?.live || !this.number.matches(":focus")) this.number.value = String(number + 1);
    this.pages.textContent = `of ${count(pages)}`;
    this.previous.setAttribute("aria-disabled", String(number === 0));
    this.next.setAttribute("aria-disabled", String(number === pages - 1));
  }

  private columns(): Column[] {
    const adjusted = this.shell.store.state.result?.adjusted_for;
    return COLUMNS.filter(({ sort }) => adjusted || sort !== "adjusted_risk_ratio");
  }

  private row(rule: Rule, at: number): HTMLElement {
    const cells = this.columns().map((column) => {
      const element = column.cell(rule);
      element.dataset.column = column.sort;
      return element;
    });
    return ruleRow(this.shell, rule, `row ${at}`, cells);
  }
}
