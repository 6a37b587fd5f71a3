import type { RenderProps } from "@anywidget/types";
import { h } from "../ui/dom";
import { Shell } from "../ui/shell";
import { Tabs } from "../ui/tabs";
import { studyNote } from "./earlier";
import { addGestures } from "./map/gestures";
import { legend } from "./map/legend";
import { PatientMap } from "./map/map";
import { cohortsPanel } from "./panels/cohorts";
import { groupsPanel } from "./panels/groups";
import { patientPanel } from "./panels/patient";
import { progressPanel } from "./panels/progress";
import { reviewPanel } from "./panels/review";
import { selectionPanel } from "./panels/selection";
import { resultsPanel } from "./results/panel";
import { selectionBar } from "./selection-bar";
import type { Sections, Tab } from "./state";
import { mapCaption, statusLine } from "./status";
import { toolbar } from "./toolbar";
import "./cohort.css";
import "./panels/panels.css";
import "./panels/review.css";

function render({ model, el }: RenderProps): () => void {
  const app = new Shell<Sections>(model, el);
  const { store } = app;
  // These are sent again only for new patients, when a remembered row is someone else.
  store.watch(["truths"], () => store.set({ patient: null, reviewing: null }));
  const map = new PatientMap(app);
  addGestures(app, map);
  map.element.append(mapCaption(app));

  const panels: Record<Tab, HTMLElement> = {
    Groups: groupsPanel(app),
    Selection: selectionPanel(app),
    Patient: patientPanel(app),
    Review: reviewPanel(app),
    Cohorts: cohortsPanel(app),
    Progress: progressPanel(app),
    Results: resultsPanel(app),
  };
  for (const panel of Object.values(panels)) panel.dataset.notices = "";
  const tabs = new Tabs(panels, (tab) => store.set({ tab }));
  store.watch(["tab"], () => tabs.show(store.state.tab ?? "Groups"));

  tabs.element.prepend(studyNote(app));

  const stage = h("div", { class: "idml-stage" }, map.element, legend(app));
  const main = h("div", { class: "idml-main" }, stage, tabs.element);
  const content = [toolbar(app, map), main, selectionBar(app), statusLine(app)];
  store.set({ tab: "Groups", tool: "lasso", suggestedName: null });
  return app.start(content);
}

export default { render };
