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

/** 1 for each patient among the rows. */
export function maskOf(patients: number, rows: Rows): Uint8Array {
  const mask = new Uint8Array(patients);
  for (const row of rows) mask[row] = 1;
  return mask;
}

/** The patients of each kind from 0 to `count - 1`, by a counting sort. */
export function rowsByKind(kinds: Uint8Array, count: number): Rows[] {
  const left = new Int32Array(count);
  for (let row = 0; row < kinds.length; row++) (left[kinds[row] as number] as number)++;
  const lists = Array.from(left, (size) => new Int32Array(size));
  for (let row = kinds.length - 1; row >= 0; row--) {
    const kind = kinds[row] as number;
    (lists[kind] as Rows)[--(left[kind] as number)] = row;
  }
  return lists;
}
