import { patientCount } from "../actions";
import { maskOf, NONE, rowsByKind } from "../rows";
import type { App } from "../state";
import type { Layer } from "./dots";

const [HIDDEN, REST, PLAIN, GROUPED, SELECTED] = [0, 1, 2, 3, 4];

/** Who is drawn how, from the bottom up: filtered out, unselected, plain, grouped, selected. */
export function layersOf(app: App): Layer[] {
  const { colouring, groups, filter, selection = NONE } = app.store.state;
  if (!colouring) return [];
  const patients = patientCount(app);
  const colours = colouring.legend.map(({ colour }) => colour);
  const ink = app.colour("text");
  const kinds = new Uint8Array(patients);
  for (let row = 0; row < patients; row++) kinds[row] = colouring.classes[row] ? PLAIN : REST;
  for (const { rows } of groups?.list ?? []) for (const row of rows) kinds[row] = GROUPED;
  for (const row of selection) kinds[row] = SELECTED;
  if (filter) {
    const passes = maskOf(patients, filter.rows);
    for (let row = 0; row < patients; row++) if (!passes[row]) kinds[row] = HIDDEN;
  }
  const [hidden = NONE, rest = NONE, plain = NONE, members = NONE] = rowsByKind(
    kinds,
    SELECTED + 1,
  );

  const strength = selection.length ? 0.3 : 1;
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
