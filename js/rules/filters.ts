import { button } from "../ui/controls";
import { fill, h } from "../ui/dom";
import { type Bytes, download } from "../ui/download";
import { chip } from "./picker";
import type { Query, RuleShell } from "./sections";

/** Each measure's label, and how many of the typed unit make one. */
const MEASURES: Record<string, [string, number]> = {
  confidence: ["Confidence %", 100],
  count: ["Count", 1],
  support: ["Support %", 100],
  improvement: ["Gain, points", 100],
  lift: ["Lift", 1],
  risk_ratio: ["Risk ratio", 1],
  risk_ratio_low: ["Its lower limit", 1],
  adjusted_risk_ratio: ["Adjusted ratio", 1],
  fitness: ["Fitness", 1],
  conditions: ["Conditions", 1],
};

export const FIRST_QUERY: Query = {
  search: "",
  sort: "fitness",
  descending: true,
  confirmed: false,
  least: {},
};

export const queryOf = (shell: RuleShell) => shell.store.state.query ?? FIRST_QUERY;

export const refine = (shell: RuleShell, changes: Partial<Query>) =>
  shell.store.set({ query: { ...queryOf(shell), ...changes } });

async function downloadCsv(shell: RuleShell): Promise<void> {
  download("rules.csv", "text/csv", await shell.read<Bytes>("csv", { query: queryOf(shell) }));
}

/** The bar above the table: search, lower limits on measures, "confirmed", and the download. */
export function filters(shell: RuleShell): HTMLElement {
  const search = h("input", {
    type: "search",
    class: "idml-search",
    placeholder: "Search rules by code or word",
    "aria-label": "Search rules",
    oninput: () => refine(shell, { search: search.value }),
  });
  const confirmed = h("input", {
    type: "checkbox",
    onchange: () => refine(shell, { confirmed: confirmed.checked }),
  });
  const measure = h(
    "select",
    { "aria-label": "Filter by measure", onchange: () => showLimits() },
    Object.entries(MEASURES).map(([value, [label]]) => h("option", { value }, label)),
  );
  const limit = h("input", {
    type: "number",
    step: "any",
    class: "idml-limit",
    "aria-label": "At least",
    oninput: () => setLimit(measure.value, limit.valueAsNumber),
  });
  const chips = h("span", { class: "idml-chips" });
  const csv = button("Download CSV", () => downloadCsv(shell), { title: "The rules that match" });

  function setLimit(name: string, typed: number): void {
    const { [name]: _, ...least } = queryOf(shell).least;
    if (Number.isFinite(typed)) least[name] = typed / (MEASURES[name]?.[1] ?? 1);
    refine(shell, { least });
  }

  /** The limit of the selected measure is in the box, and the others are chips. */
  function showLimits(): void {
    const limits = Object.entries(queryOf(shell).least).map(([name, value]) => {
      const [label, unit] = MEASURES[name] ?? [name, 1];
      return { name, label, typed: String(Number((value * unit).toPrecision(12))) };
    });
    if (!limit.matches(":focus")) {
      limit.value = limits.find(({ name }) => name === measure.value)?.typed ?? "";
    }
    fill(
      chips,
      limits
        .filter(({ name }) => name !== measure.value)
        .map(({ name, label, typed }) => chip(`${label} ≥ ${typed}`, () => setLimit(name, NaN))),
    );
  }

  shell.store.watch(["query"], showLimits);
  return h(
    "div",
    { class: "idml-row idml-wrap idml-filters" },
    search,
    h("span", { class: "idml-row" }, measure, "≥", limit),
    chips,
    h("label", { class: "idml-row idml-grow" }, confirmed, "Confirmed only"),
    csv,
  );
}
