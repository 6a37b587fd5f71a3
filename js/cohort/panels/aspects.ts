import { fill, h } from "../../ui/dom";
import type { App, Sections } from "../state";

const WORDS: Record<string, string> = {
  values: "values of measurements",
  measured: "which were measured",
  timing: "order and pace",
};

/** A slider for each thing that likeness can be based on. They apply from the next round. */
export function aspects(app: App): HTMLElement {
  const sliders = h("div", { class: "idml-aspects" });
  const show = () => {
    const all = app.store.state.aspects ?? [];
    const attributes = all.filter(({ attribute }) => attribute);
    fill(
      sliders,
      all.filter(({ attribute }) => !attribute).map(slider),
      attributes.length > 0 && h("h4", {}, "Attributes"),
      attributes.map(slider),
    );
  };
  const slider = ({ name, weight, attribute }: Sections["aspects"][number]) => {
    const label = (!attribute && Object.hasOwn(WORDS, name) && WORDS[name]) || name;
    const value = h("output", { role: "none" }, weight ? String(weight) : "off");
    const input = h("input", {
      type: "range",
      max: Math.max(2, weight),
      step: 0.25,
      value: weight,
      "aria-label": `Weight of ${label}`,
      "data-key": name,
      oninput: () => fill(value, input.valueAsNumber ? input.value : "off"),
      onchange: async () => {
        const done = await app.act("weigh", { aspect: name, weight: input.valueAsNumber });
        if (done === undefined) show();
      },
    });
    return [h("span", { class: "idml-clip" }, label), input, value];
  };
  app.store.watch(["aspects"], show);
  return h(
    "details",
    {},
    h("summary", { class: "idml-hint" }, "What likeness is based on"),
    sliders,
  );
}
