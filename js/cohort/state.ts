/** The sections that idml_widget/widgets/cohort sends, and those that a view keeps to itself. */

import type { Figure } from "../bridge/plotly";
import type { Shell } from "../ui/shell";

/** Positions of patients, ascending. */
export type Rows = Int32Array;

export interface Class {
  name: string;
  colour: string;
  size: number;
}

export type Reason = [query: string, description: string];

export interface Group {
  name: string;
  colour: string;
  rows: Rows;
  strays: Rows;
  /** How many of the rows were answered for one by one. */
  answered: number;
  reasons: Reason[];
}

/** One end of a cannot-link: a group, or patients given as `rows`. */
export interface Side {
  name: string;
  rows?: Rows;
}

export type Measure = "precision" | "recall" | "size";

export interface Audit {
  names: string[];
  size: number;
  open: number;
  /** False once patients have moved between the audited cohorts. */
  current: boolean;
  learned: boolean;
  results: ({ cohort: string; patients: number } & Record<
    `${Measure}${"" | "_low" | "_high"}`,
    number | null
  >)[];
}

export type Tab =
  "Groups" | "Selection" | "Patient" | "Review" | "Cohorts" | "Progress" | "Results";

export interface Sections {
  training: boolean;
  /** Attributes that could be reference labels. */
  truths: string[];
  aspects: { name: string; weight: number; attribute: boolean }[];
  audit: Audit | null;
  /** x and y of each patient in turn. `current` is false while a stand-in is shown. */
  map: { points: Float32Array; umap: boolean; current: boolean };
  cohorts: { of: Uint8Array; list: Class[] };
  groups: { list: Group[]; apart: [Side, Side][]; covers: boolean };
  /** Class 0 is the grey rest. */
  colouring: { by: string; choices: string[]; classes: Uint8Array; legend: Class[] };
  standing: {
    round: number;
    known: string;
    next: string;
    checks: [foreseen: number, answers: number];
    taught: boolean;
    moved: number;
    nmi: number | null;
    truth: string | null;
    wantedCohorts: number | null;
    untrained: boolean;
    undo: string | null;
    redo: string | null;
  };
  /** Of the present cohorts, once it is checked. */
  stability: {
    summary: string;
    best: number | null;
    cohorts: Figure | null;
    counts: Figure;
  } | null;
  /** Whether stability or the report is being worked out, and whether a report is ready. */
  analysing: { busy: boolean; report: boolean };
  selection: Rows;
  /** Other studies of the same patients. A note with a `key` offers one of them. */
  studies: {
    list: [key: string, line: string][];
    note: { text: string; key: string | null } | null;
  };
  file: { name: string; busy: boolean; error: string | null } | null;
  filter: { query: string; rows: Rows } | null;

  // Only in this view.
  tab: Tab;
  tool: "lasso" | "pan";
  /** The patient whose timeline is open. */
  patient: number | null;
  /** The patient whom the review queue is asking about. */
  reviewing: number | null;
  suggestedName: string | null;
  /** The queries ticked as reasons for the selection. */
  ticked: string[];
  auditing: boolean;
  descriptions: Map<string, string | null>;
}

export type App = Shell<Sections>;
export type Section = Parameters<App["store"]["watch"]>[0][number];
