import { h } from "./dom";
import type { Shell } from "./shell";

/** The stage and a bar while the kernel is at work. */
export function progressBar<Sections extends object>({ store }: Shell<Sections>): HTMLElement {
  const stage = h("span");
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const element = h("span", { class: "idml-progress", hidden: true }, stage, bar);
  store.watch(["progress"], () => {
    const progress = store.state.progress;
    element.hidden = !progress;
    if (!progress) return;
    stage.textContent = progress.stage;
    if (progress.total) bar.value = progress.done / progress.total;
    else bar.removeAttribute("value");
  });
  return element;
}
