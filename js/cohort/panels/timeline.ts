/** One patient, as the tooltip and the Patient and Review tabs show them. */

import { button, swatch } from "../../ui/controls";
import { type Child, count, h, percent, plural } from "../../ui/dom";
import type { App } from "../state";
import type { Journey } from "./journey";

export interface PatientSummary {
  id: string;
  confidence: number;
  visits: number;
  telling: string[];
}

export interface Patient extends PatientSummary {
  journey: Journey | null;
  attributes: [name: string, value: string][];
  page: { time: string; events: [code: string, words: string, value: string][] }[];
}

export function heading(app: App, row: number, patient: PatientSummary): Child {
  const { cohorts, groups } = app.store.state;
  const cohort = cohorts?.list[cohorts.of[row] ?? 0];
  const group = groups?.list.find(({ rows }) => rows.includes(row));
  const stray = group?.strays.includes(row) ? ", a likely stray" : "";
  return h(
    "div",
    { class: "idml-heading" },
    h("h3", {}, `Patient ${patient.id} `, h("small", {}, plural(patient.visits, "visit"))),
    cohort &&
      h("p", {}, swatch(cohort.colour), ` ${cohort.name}, chance ${percent(patient.confidence)}`),
    group && h("p", {}, `In the group ${group.name}${stray}`),
  );
}

/** The patient's attributes and visits, with a button for later visits where there are many. */
export function timeline(app: App, row: number, patient: Patient, withLabels = true): Child {
  const visits = h("ol", { class: "idml-timeline", "aria-label": "Visits" });
  const more = button("", async () => {
    more.disabled = true;
    add((await app.read<Patient>("patient", { row, start: visits.children.length }))?.page ?? []);
  });
  const add = (page: Patient["page"]) => {
    for (const { time, events } of page) {
      visits.append(h("li", {}, h("time", {}, time), h("ul", {}, events.map(event))));
    }
    const left = patient.visits - visits.children.length;
    Object.assign(more, { hidden: !left, disabled: false });
    more.textContent = `Show later visits (${count(left)})`;
  };
  add(patient.page);
  const facts = patient.attributes
    .filter(([name, value]) => value && (withLabels || name !== app.store.state.standing?.truth))
    .map(([name, value]) => h("span", {}, h("small", {}, name), ` ${value}`));
  return [facts.length > 0 && h("p", { class: "idml-facts" }, facts), visits, more];
}

function event([code, words, value]: Patient["page"][number]["events"][number]): HTMLElement {
  const titled = words.startsWith(`${code} `);
  const what = titled ? [h("small", {}, code), words.slice(code.length)] : words;
  return h("li", { title: code }, what, value && h("b", {}, ` ${value}`));
}
