import { newestOnly } from "../../bridge/kernel";
import { fill, h } from "../../ui/dom";
import { heading, type PatientSummary } from "../panels/timeline";
import type { App } from "../state";
import type { PatientMap } from "./map";

/** Adds a tooltip to the map, and returns the function that points it at a patient. */
export function tooltip(app: App, map: PatientMap): (row: number | null) => void {
  const element = h("div", { class: "idml-tooltip", role: "tooltip", hidden: true });
  map.element.append(element);

  const load = newestOnly(async (row: number) => {
    const patient = await app.read<PatientSummary>("patient_summary", { row });
    if (!patient || row !== map.hovered) return;
    const { colouring } = app.store.state;
    const shade = colouring?.legend[colouring.classes[row] ?? 0]?.name;
    const byAttribute = colouring && !["cohort", "group", "confidence"].includes(colouring.by);
    fill(
      element,
      heading(app, row, patient),
      byAttribute && h("div", {}, `${colouring.by}: ${shade}`),
      patient.telling.map((code) => h("div", { class: "idml-clip idml-hint" }, code)),
    );
    element.hidden = false;
    const [x = 0, y = 0] = map.screen.subarray(2 * row);
    const beside = (at: number, size: number, room: number) =>
      at + size + 14 < room ? at + 14 : Math.max(at - size - 14, 0);
    element.style.left = `${beside(x, element.offsetWidth, map.camera.width)}px`;
    element.style.top = `${beside(y, element.offsetHeight, map.camera.height)}px`;
  });

  return (row) => {
    if (row === map.hovered) return;
    map.hovered = row;
    map.redrawMarks();
    if (row === null) element.hidden = true;
    else load(row);
  };
}
