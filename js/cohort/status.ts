import { button } from "../ui/controls";
import { fill, h, plural } from "../ui/dom";
import { progressBar, statusBar } from "../ui/progress";
import { patientCount } from "./actions";
import { savedMark } from "./earlier";
import type { App } from "./state";

export function statusLine(app: App): HTMLElement {
  const { state } = app.store;
  const text = h("span", { class: "idml-grow", role: "status" });
  const stop = button("Stop", () => app.act("stop"), { hidden: true });
  const draw = button("Draw the UMAP map", () => app.act("draw_map"), { hidden: true });
  app.store.watch(["standing", "cohorts"], () => {
    if (!state.standing) return;
    const { round, known, next, nmi } = state.standing;
    const parts = [
      `Round ${round}`,
      `${plural(patientCount(app), "patient")} in ${plural(state.cohorts?.list.length ?? 0, "cohort")}`,
      known,
      nmi !== null && `NMI ${nmi.toFixed(2)} on unlinked patients`,
    ];
    fill(text, parts.filter(Boolean).join(" · "), next && h("span", { class: "idml-next" }, next));
  });
  app.store.watch(["progress", "map"], () => {
    stop.hidden = !state.progress;
    draw.hidden = Boolean(state.progress) || state.map?.current !== false;
  });
  return statusBar(app, text, progressBar(app), stop, draw, savedMark(app));
}

/** Says what the map is, or why there is none yet. */
export function mapCaption(app: App): HTMLElement {
  const { state } = app.store;
  const element = h("span", { class: "idml-map-caption" });
  app.store.watch(["map", "training", "progress"], () => {
    const { map, training, progress } = state;
    element.classList.toggle("idml-alone", !map);
    if (!map)
      element.textContent = training
        ? "Learning from the journeys…"
        : "Press Start to map the patients.";
    else if (map.current) element.textContent = map.umap ? "UMAP" : "PCA";
    else if (map.umap) element.textContent = "UMAP of the round before";
    else element.textContent = progress ? "PCA until UMAP is drawn" : "PCA";
  });
  return element;
}
