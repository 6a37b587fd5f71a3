/** What idml_widget/widgets/rules sends. */
import type { Figure } from "../bridge/plotly";
import type { Shell } from "../ui/shell";

export type PatternName = "where" | "consequent" | "require" | "exclude";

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
}

export interface Rule {
  /** The row label in `rules_`. */
  position: number;
  /** Item positions, which name the rule for as long as the records are the same. */
  key: number[];
  /** The consequent, then the conditions. */
  items: [Item, ...Item[]];
  count: number;
  support: number;
  confidence: number;
  lift: number;
  improvement: number;
  /** Null stands for infinite. */
  risk_ratio: number | null;
  risk_ratio_low: number;
  risk_ratio_high: number | null;
  fitness: number;
  /** Null if the rule was not tested. */
  p_value: number | null;
  confirmed: boolean;
  weighted_count?: number;
  weighted_antecedent_count?: number;
}

export interface Detail extends Rule {
  sentence: string;
  verdict: string;
  cells: [[number, number], [number, number]];
  without: { confidence_without: number; adds: number }[];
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
    numbers: NumberSetting[];
    fitnesses: { name: string; label: string; explanation: string }[];
  };
  form: {
    patterns: Record<PatternName, string[]>;
    numbers: Record<string, number | null>;
    /** Null for the user's own function. */
    fitness: string | null;
    pace: number | null;
    hints: Partial<Record<PatternName, { text: string; warn: boolean }>>;
  };
  controls: {
    state: "idle" | "running" | "paused" | "stopping";
    stale: boolean;
    continuable: boolean;
  };
  result: { status: string; live: boolean; reason: string | null } | null;
  curves: { figure: Figure; earlier: number } | null;
  chosen: Detail | null;
  /** Held by this view alone. */
  query: Query;
}

export type RuleShell = Shell<Sections>;
