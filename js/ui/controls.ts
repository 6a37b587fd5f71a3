import { type Attributes, type Child, h } from "./dom";

/** Strokes on a 16 by 16 grid. */
const ICONS = {
  lasso:
    "M5 10.6C3.2 9.9 2 8.6 2 7c0-2.2 2.7-4 6-4s6 1.8 6 4-2.7 4-6 4c-1 0-2-.1-3-.4Zm0 0c-1 1 1.5 2-.8 3.9",
  pan: "M8 1.5v13M1.5 8h13M6 3.5l2-2 2 2M6 12.5l2 2 2-2M3.5 6l-2 2 2 2M12.5 6l2 2-2 2",
  fit: "M2 6V2h4M10 2h4v4M14 10v4h-4M6 14H2v-4",
  undo: "M5.5 3 2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
  redo: "m10.5 3 3 3-3 3M13.5 6H6a3.5 3.5 0 0 0 0 7h3",
  close: "m4 4 8 8M12 4l-8 8",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.7 9h6.6l.7-9",
  previous: "m10 3.5-4.5 4.5 4.5 4.5",
  next: "m6 3.5 4.5 4.5L6 12.5",
};

export function icon(name: keyof typeof ICONS): SVGElement {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", "idml-icon");
  svg.setAttribute("aria-hidden", "true");
  svg.innerHTML = `<path d="${ICONS[name]}"/>`;
  return svg;
}

/**
 * A double click counts once, and so do clicks while the promise of the first is open. Each click
 * counts on a button with `data-repeats`, such as Undo.
 */
export function button(label: Child, run: () => unknown, more: Attributes = {}) {
  const key = typeof label === "string" ? label : undefined;
  let running = false;
  const onclick = async ({ detail }: MouseEvent) => {
    if (!more["data-repeats"] && (running || detail > 1)) return;
    running = true;
    await run();
    running = false;
  };
  return h("button", { type: "button", "data-key": key, onclick, ...more }, label);
}

const REPEATING: (keyof typeof ICONS)[] = ["undo", "redo", "previous", "next"];

export function iconButton(name: keyof typeof ICONS, label: string, run: () => unknown) {
  const more = { class: "idml-quiet", title: label, "aria-label": label, "data-key": label };
  return button(icon(name), run, { ...more, "data-repeats": REPEATING.includes(name) });
}

/** A drop-down of actions: it shows `label` until one is chosen, and again afterwards. */
export function menu(
  label: string,
  choices: string[],
  choose: (choice: string, index: number) => void,
) {
  const element = h(
    "select",
    { "aria-label": label, "data-key": label, disabled: !choices.length },
    h("option", { hidden: true }, label),
    choices.map((choice) => h("option", {}, choice)),
  );
  element.addEventListener("change", () => {
    const index = element.selectedIndex - 1;
    const choice = choices[index];
    element.selectedIndex = 0;
    if (choice !== undefined) choose(choice, index);
  });
  return element;
}

export const swatch = (colour: string) =>
  h("span", { class: "idml-swatch", style: `background: ${colour}` });

export const hint = (...text: Child[]) => h("p", { class: "idml-hint" }, text);
