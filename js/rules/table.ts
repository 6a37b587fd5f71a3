import { newestOnly } from "../bridge/kernel";
import { button, hint, iconButton } from "../ui/controls";
import { type Child, count, fill, h } from "../ui/dom";
import { queryOf, refine } from "./filters";
import { chance, figures, points, share } from "./format";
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
  /** The main line and a quieter one beneath it. */
  cell(rule: Rule): [Child, Child?];
}

const COLUMNS: Column[] = [
  {
    sort: "conditions",
    label: "Rule",
    meaning: "Sorts by the number of conditions",
    cell: ({ items: [consequent, ...conditions] }) => [
      [
        h("b", {}, conditions.map(({ name }) => name).join(" & ")),
        h("span", { class: "idml-hint" }, ` → ${consequent.name}`),
      ],
      titles(conditions.map(({ name, title }) => title || name).join(" & "), consequent.title),
    ],
  },
  {
    sort: "count",
    label: "Count",
    meaning: "Records with the conditions and the consequent; beneath, their share (support)",
    cell: (rule) => [count(rule.count), share(rule.support)],
  },
  {
    sort: "confidence",
    label: "Conf.",
    meaning: "Confidence: of the records with the conditions, the share with the consequent",
    cell: (rule) => [share(rule.confidence)],
  },
  {
    sort: "improvement",
    label: "Gain",
    meaning: "Percentage points of confidence above the rule's best simpler form",
    cell: (rule) => [points(rule.improvement)],
  },
  {
    sort: "lift",
    label: "Lift",
    meaning: "Confidence over the base rate",
    cell: (rule) => [figures(rule.lift)],
  },
  {
    sort: "risk_ratio",
    label: "Risk ratio",
    meaning: "Risk with the conditions over risk without them; beneath, its 95% interval",
    cell: (rule) => [
      figures(rule.risk_ratio),
      `${figures(rule.risk_ratio_low)}–${figures(rule.risk_ratio_high)}`,
    ],
  },
  {
    sort: "fitness",
    label: "Fitness",
    meaning: "The score that the search maximises",
    cell: (rule) => [figures(rule.fitness)],
  },
  {
    sort: "p_value",
    label: "Confirmed",
    meaning: "Whether it beats its simpler forms on held-out records; beneath, the corrected p",
    cell: ({ confirmed, p_value }) =>
      p_value === null
        ? ["–"]
        : [confirmed ? h("b", { class: "idml-good" }, "✓ yes") : "no", `p ${chance(p_value)}`],
  },
];

const titles = (conditions: string, consequent: string) =>
  consequent ? `${conditions} → ${consequent}` : conditions;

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

  constructor(private readonly shell: RuleShell) {
    const { store } = shell;
    store.watch(["query"], () => {
      this.drawHead();
      this.show(0);
    });
    store.watch(["result"], this.refresh);
    store.watch(["chosen"], () => {
      const key = store.state.chosen?.key.join() ?? "";
      const elsewhere = !this.page?.rows.some((rule) => rule.key.join() === key);
      if (key && key !== this.chosenKey && elsewhere && !store.state.result?.live) this.show(null);
      this.chosenKey = key;
      this.markChosen();
    });
    // Rows that were replaced between press and release would swallow the click.
    this.body.addEventListener("pointerdown", () => this.hold(true));
    for (const end of ["click", "pointerleave"]) {
      this.body.addEventListener(end, () => this.hold(false));
    }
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
    const heads = COLUMNS.map((column) => {
      const present = column.sort === sort;
      const change = () =>
        refine(this.shell, {
          sort: column.sort,
          descending: present ? !descending : column.sort !== "p_value",
        });
      return h(
        "th",
        { scope: "col", "aria-sort": present ? (descending ? "descending" : "ascending") : null },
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
      rows.map((rule) => this.row(rule)),
    );
    this.markChosen();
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

  private row(rule: Rule): HTMLElement {
    const choose = () => this.shell.act("choose", { key: rule.key });
    const onkeydown = (event: KeyboardEvent) => {
      const neighbour = {
        ArrowDown: row.nextElementSibling,
        ArrowUp: row.previousElementSibling,
        Enter: row,
        " ": row,
      }[event.key];
      const turn = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (neighbour === undefined && !turn) return;
      event.preventDefault();
      if (turn) this.turn(turn);
      if (!(neighbour instanceof HTMLElement)) return;
      neighbour.focus();
      neighbour.click();
    };
    const cells = COLUMNS.map((column) => {
      const [main, beneath] = column.cell(rule);
      const title = column.sort === "conditions" && String(beneath);
      return h("td", { title }, h("div", {}, main), h("small", {}, beneath));
    });
    // Keyed by its place on the page, so that the focus stays in the table as its rules change.
    const place = `row ${this.page?.rows.indexOf(rule)}`;
    const attributes = { tabindex: 0, "data-key": place, "data-rule": rule.key.join() };
    const row: HTMLElement = h("tr", { ...attributes, onclick: choose, onkeydown }, cells);
    return row;
  }

  private markChosen(): void {
    for (const row of this.body.rows) {
      row.setAttribute("aria-current", String(row.dataset.rule === this.chosenKey));
    }
  }
}
