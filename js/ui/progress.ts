import type { Work } from "../bridge/store";
import { type Child, h } from "./dom";
import type { Shell } from "./shell";

/** The stage and a bar while the kernel is at work. */
export function progressBar<Sections extends object>({ store }: Shell<Sections>): HTMLElement {
  const stage = h("span");
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const element = h("span", { class: "idml-progress", hidden: true }, stage, bar);
  store.watch(["progress", "kernel"], () => {
    const { progress, kernel } = store.state;
    element.hidden = !progress || kernel === "gone";
    if (!progress) return;
    stage.textContent = kernel === "busy" ? "Waiting for the kernel" : progress.stage;
    if (progress.total && kernel === "here") bar.value = progress.done / progress.total;
    else bar.removeAttribute("value");
  });
  return element;
}

const AWAY = {
  busy: "The kernel is busy, as with a running cell. The widget goes on when that ends.",
  gone: "No kernel.",
};

/** The line at a widget's foot. It gives way to a word on the kernel while that does not answer. */
export function statusBar<Sections extends object>(
  { store }: Shell<Sections>,
  ...content: Child[]
): HTMLElement {
  const away = h("span", { class: "idml-away", hidden: true });
  store.watch(["kernel"], () => {
    const kernel: Work["kernel"] = store.state.kernel ?? "here";
    away.hidden = kernel === "here";
    away.textContent = kernel === "here" ? "" : AWAY[kernel];
  });
  return h("div", { class: "idml-status" }, away, content);
}
