import { button, icon, iconButton } from "../ui/controls";
import { count, fill, h } from "../ui/dom";
import { explain } from "./actions";
import { studiesMenu } from "./earlier";
import type { PatientMap } from "./map/map";
import type { App } from "./state";

export function toolbar(app: App, map: PatientMap): HTMLElement {
  const { store } = app;
  const { state } = store;

  const tools = (["lasso", "pan"] as const).map((tool) => {
    const name = tool === "lasso" ? "Lasso" : "Pan";
    const more = { title: `${name} (${name[0]})`, "aria-label": name };
    const element = button(icon(tool), () => store.set({ tool }), more);
    store.watch(["tool"], () => element.setAttribute("aria-pressed", String(state.tool === tool)));
    return element;
  });
  store.watch(["tool"], () => map.element.setAttribute("data-tool", state.tool ?? ""));
  const showAll = iconButton("fit", "Show the whole map", () => {
    map.camera.reset();
    map.redraw();
  });

  const colour = h("select", { onchange: () => app.act("colour", { by: colour.value }) });
  store.watch(["colouring"], () => {
    const option = (by: string) =>
      h("option", { value: by, selected: by === state.colouring?.by }, by);
    fill(colour, state.colouring?.choices.map(option));
  });

  const steps = (["undo", "redo"] as const).map((step) => {
    const name = step === "undo" ? "Undo" : "Redo";
    const element = iconButton(step, name, () => app.act(step));
    store.watch(["standing", "training"], () => {
      element.disabled = Boolean(state.training) || !state.standing?.[step];
      element.title = `${name} ${state.standing?.[step] ?? ""}`;
    });
    return element;
  });
  app.root.addEventListener("keydown", (event) => {
    const typing = (event.target as HTMLElement).matches("input:read-write");
    if (typing || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
    event.preventDefault();
    steps[Number(event.shiftKey)]?.click();
  });

  const start = async () => (await app.commit()) && app.act("retrain");
  const retrain = button("Retrain", start, { class: "idml-primary" });
  store.watch(["standing", "training"], () => {
    retrain.disabled = Boolean(state.training);
    retrain.textContent = state.standing || state.training ? "Retrain" : "Start";
  });

  return h(
    "div",
    { class: "idml-toolbar" },
    h("div", { class: "idml-tools" }, tools),
    showAll,
    h(
      "label",
      { class: "idml-row idml-colour" },
      h("span", { class: "idml-hint" }, "Colour by"),
      colour,
    ),
    filterBox(app),
    studiesMenu(app),
    steps,
    retrain,
  );
}

function filterBox(app: App): HTMLElement {
  const { state } = app.store;
  const apply = async () => {
    const query = box.value;
    const taken = (await app.act("filter_by", { query })) !== undefined;
    if (box.value !== query) return;
    typed = !taken;
    box.ariaInvalid = String(!taken);
  };
  let typed = false;
  const box = h("input", {
    type: "search",
    class: "idml-grow",
    placeholder: "Filter: a code, words of a title, age>65",
    title: "Press Enter to apply. End a code with * for a prefix, and join conditions with &.",
    "aria-label": "Filter",
    onchange: apply,
    oninput: () => {
      typed = true;
      if (!box.value) void apply();
    },
  });
  const take = button("", () => state.filter && explain(app, state.filter.rows), { hidden: true });
  app.store.watch(["filter"], () => {
    if (!typed) box.value = state.filter?.query ?? "";
    const matches = state.filter?.rows.length;
    take.hidden = matches === undefined;
    take.disabled = !matches;
    take.textContent = matches ? `Select ${count(matches)}` : "Nobody matches";
  });
  return h("div", { class: "idml-row idml-filter" }, box, take);
}
