/** Earlier studies, and the study's file. */

import { button, iconButton, menu } from "../ui/controls";
import { fill, h } from "../ui/dom";
import type { App } from "./state";

const START_OVER = "Start over";

/** Opens an earlier study, or begins a new one. The present one joins the list either way. */
export function studiesMenu(app: App): HTMLElement {
  const element = h("div", { class: "idml-studies" });
  let shown = "";
  app.store.watch(["studies"], () => {
    const list = app.store.state.studies?.list ?? [];
    if (shown === JSON.stringify(list)) return; // drawing it anew would close it
    shown = JSON.stringify(list);
    const choose = (_: string, index: number) => {
      const key = list[index]?.[0];
      void (key ? app.act("open", { key }) : app.act("start_over"));
    };
    fill(element, menu("Studies", [...list.map(([, line]) => line), START_OVER], choose));
  });
  return element;
}

/** Says that the study was resumed or could be restored, or that its file is behind. */
export function studyNote(app: App): HTMLElement {
  const { state } = app.store;
  const element = h("div", { role: "note", hidden: true });
  let [shown, dismissed] = ["", ""];
  const show = () => {
    const { name, error } = state.file ?? {};
    const note = state.studies?.note;
    const text = error ? `${name} is not up to date: ${error}.` : (note?.text ?? "");
    element.hidden = !text || text === dismissed;
    if (text === shown) return;
    shown = text;
    element.className = error ? "idml-notice" : "idml-notice idml-note";
    const dismiss = () => {
      dismissed = text;
      show();
    };
    const offer = note?.key
      ? button("Restore it", () => app.act("open", { key: state.studies?.note?.key }))
      : button(START_OVER, () => app.act("start_over"));
    fill(
      element,
      h("span", {}, text),
      error
        ? button("Try again", () => app.act("save"))
        : [offer, iconButton("close", "Dismiss", dismiss)],
    );
  };
  app.store.watch(["studies", "file"], show);
  return element;
}

/** Whether the study's file is up to date. */
export function savedMark(app: App): HTMLElement {
  const element = h("span", { class: "idml-saved", hidden: true });
  app.store.watch(["file"], () => {
    const { file } = app.store.state;
    element.hidden = !file;
    element.title = file?.name ?? "";
    element.textContent = file?.busy ? "Saving…" : file?.error ? "Not saved" : "Saved";
  });
  return element;
}
