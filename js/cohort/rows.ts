import type { Rows } from "./state";

export const NONE: Rows = new Int32Array();

export function rowsWhere(patients: number, test: (row: number) => unknown): Rows {
  const rows = new Int32Array(patients);
  let found = 0;
  for (let row = 0; row < patients; row++) if (test(row)) rows[found++] = row;
  return rows.slice(0, found);
}

export const sameRows = (a: Rows, b: Rows) =>
  a.length === b.length && a.every((row, index) => row === b[index]);

/** 1 for each patient who is in any of the sets. */
export function maskOf(patients: number, ...sets: Iterable<number>[]): Uint8Array {
  const mask = new Uint8Array(patients);
  for (const rows of sets) for (const row of rows) mask[row] = 1;
  return mask;
}
