/** What several parts of the view can do. */

import { maskOf, NONE, rowsWhere } from "./rows";
import type { App, Rows, Section, Tab } from "./state";

export type Combine = "replace" | "add" | "subtract";

export const combineFor = (keys: { shiftKey: boolean; altKey: boolean }): Combine =>
  keys.altKey ? "subtract" : keys.shiftKey ? "add" : "replace";

export const patientCount = (app: App) => app.store.state.cohorts?.of.length ?? 0;

/** Those of the patients passing `test` whom the filter lets through. */
export function shownRows(app: App, test: (row: number) => unknown): Rows {
  return app.store.state.filter?.rows.filter(test) ?? rowsWhere(patientCount(app), test);
}

export function select(app: App, rows: Rows, combine: Combine = "replace"): void {
  const patients = patientCount(app);
  const mask = maskOf(patients, combine === "replace" ? NONE : (app.store.state.selection ?? NONE));
  for (const row of rows) mask[row] = combine === "subtract" ? 0 : 1;
  const selection = rowsWhere(patients, (row) => mask[row]);
  void app.act("select", { rows: selection });
  app.store.set({ selection, suggestedName: null, ticked: [] });
}

/** Select patients and show what sets them apart. */
export function explain(app: App, rows: Rows, combine: Combine = "replace"): void {
  select(app, rows, combine);
  if (app.store.state.selection?.length) app.store.set({ tab: "Selection" });
}

/** Run `refresh` when the tab is open and any of the sections has changed since it last ran. */
export function whenOpen(app: App, tab: Tab, sections: Section[], refresh: () => void): void {
  let stale = true;
  app.store.watch(sections, () => {
    stale = true;
  });
  app.store.watch([...sections, "tab"], () => {
    if (!stale || app.store.state.tab !== tab || !app.store.state.cohorts) return;
    stale = false;
    refresh();
  });
}
