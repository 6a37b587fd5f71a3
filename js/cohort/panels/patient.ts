import { newestOnly } from "../../bridge/kernel";
import { button, hint } from "../../ui/controls";
import { fill, h } from "../../ui/dom";
import { select, whenOpen } from "../actions";
import type { App } from "../state";
import { journey } from "./journey";
import { heading, type Patient, timeline } from "./timeline";

export function patientPanel(app: App): HTMLElement {
  const element = h("div");
  const refresh = newestOnly(async () => {
    const row = app.store.state.patient;
    if (row == null) return fill(element, hint("Click a patient on the map to see their visits."));
    const patient = await app.read<Patient>("patient", { row });
    if (!patient) return;
    fill(
      element,
      h(
        "div",
        { class: "idml-row idml-top" },
        heading(app, row, patient),
        button("Select", () => select(app, Int32Array.of(row), "add")),
      ),
      patient.journey && journey(patient.journey),
      timeline(app, row, patient),
    );
  });
  whenOpen(app, "Patient", ["patient", "cohorts", "groups"], refresh);
  return element;
}
