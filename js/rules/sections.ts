/** What idml_widget/widgets/rules sends. */
import type { Figure } from "../bridge/plotly";
import type { Shell } from "../ui/shell";

export type PatternName = "where" | "consequent" | "require" | "exclude" | "adjust";
export type Tab = "Short list" | "All rules" | "Forest plot" | "Flights";

export interface NumberSetting {
  name: string;
  label: string;
  explanation: string;
  low: number;
  high: number;
  whole: boolean;
  optional: boolean;
}

export interface Item {
  name: string;
  title: string;
  /** The pattern that leaves it out. */
  subject: string;
}

export interface Hint {
  text: string;
  warn: boolean;
}

export interface Rule {
  /** The row label in `rules_`. */
  position: number;
  /** Numbers for its parts, which name the rule for as long as the records are the same. */
  key: number[];
  /** The consequent, then the conditions. */
  items: [Item, ...Item[]];
  /** Each measure as text: the kernel does all rounding. */
  shown: Record<string, string | undefined>;
  confidence: number;
  lower: boolean;
  tested: boolean;
  confirmed: boolean;
  /** It is about a cohort, which these same records formed. */
  descriptive: boolean;
  explained: boolean;
}

export interface Listed extends Rule {
  added: number;
  added_records: number;
  recall: number;
  recall_shown: string;
  folded: Rule[];
  n_folded: number;
}

export interface Detail extends Rule {
  sentence: string;
  adjusted: string;
  verdict: string;
  population: string;
  cells: [[number, number], [number, number]];
  risks: [string, string];
  without: { confidence: number; shown: string; adds: string }[];
}

export interface Query {
  search: string;
  sort: string;
  descending: boolean;
  confirmed: boolean;
  least: Record<string, number>;
}

export interface Sections {
  choices: {
    /** Whether a cohort widget shows the same patients. */
    linked: boolean;
    age_and_sex: string[];
    numbers: NumberSetting[];
    fitnesses: { name: string; label: string; explanation: string }[];
  };
  form: {
    patterns: Record<PatternName, string[]>;
    numbers: Record<string, number | null>;
    /** Null for the user's own function. */
    fitness: string | null;
    direction: "higher" | "lower";
    ranges: boolean;
    absent: boolean;
    pace: number | null;
    hints: Partial<Record<PatternName, Hint>>;
  };
  controls: {
    state: "idle" | "running" | "paused" | "stopping";
    steering: boolean;
    stale: boolean;
    continuable: boolean;
  };
  as_left: boolean;
  /** `search` changes with each new run. */
  result: {
    search: string;
    status: string;
    live: boolean;
    reason: string | null;
    adjusted_for: string;
  } | null;
  left_out: { chips: { patterns: string[]; labels: string[]; why: string }[]; later: string[] };
  shortlist: { rows: Listed[]; one_consequent: boolean; coverage: string; guarantee: Hint } | null;
  forest: { figure: Figure; keys: number[][]; notes: Hint[] } | null;
  curves: { figure: Figure; earlier: number } | null;
  chosen: Detail | null;
  /** Held by this view alone. */
  query: Query;
  tab: Tab;
}

export type RuleShell = Shell<Sections>;
