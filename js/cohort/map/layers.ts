import { patientCount } from "../actions";
import { maskOf, NONE, rowsWhere } from "../rows";
import type { App } from "../state";
import type { Layer } from "./dots";

/** Who is drawn how, from the bottom up: filtered out, unselected, plain, grouped, selected. */
export function layersOf(app: App): Layer[] {
  const { colouring, groups, filter, selection = NONE } = app.store.state;
  if (!colouring) return [];
  const patients = patientCount(app);
  const colours = colouring.legend.map(({ colour }) => colour);
  const ink = app.colour("text");
  const selected = maskOf(patients, selection);
  const grouped = maskOf(patients, ...(groups?.list ?? []).map(({ rows }) => rows));
  const passes = filter && maskOf(patients, filter.rows);
  const shown = (row: number) => !passes || passes[row];
  const where = (test: (row: number) => unknown) =>
    rowsWhere(patients, (row) => !selected[row] && shown(row) && test(row));

  const strength = selection.length ? 0.3 : 1;
  const members = where((row) => grouped[row]);
  const hidden = rowsWhere(patients, (row) => !shown(row));
  const rest = where((row) => !grouped[row] && colouring.classes[row] === 0);
  const plain = where((row) => !grouped[row] && colouring.classes[row] !== 0);
  return [
    { rows: hidden, size: 0.7, opacity: 0.5, colours: app.colour("line") },
    { rows: rest, size: 0.85, opacity: 0.4 * strength, colours },
    { rows: plain, size: 1, opacity: 0.78 * strength, colours },
    { rows: members, size: 1, rim: 1.1, opacity: 0.85 * strength ** 1.5, colours: ink },
    { rows: members, size: 1, opacity: strength ** 0.5, colours },
    { rows: selection, size: 1.15, rim: 0.8, opacity: 1, colours: app.colour("page") },
    { rows: selection, size: 1.15, opacity: 1, colours },
  ];
}
