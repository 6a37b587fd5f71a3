/** A patient's journey: a lane of marks for each kind of code, and a curve for each measurement. */

import { h } from "../../ui/dom";

interface Line {
  label: string;
  /** Null for the line that gathers a lane's other codes. */
  code: string | null;
  /** Times, from 0 at the first visit to 1 at the last. */
  at: number[];
}

export interface Journey {
  lanes: { kind: string; lines: Line[] }[];
  curves: (Line & { values: number[]; range: string })[];
  ends: [first: string, last: string];
}

export function journey({ lanes, curves, ends }: Journey): HTMLElement {
  const name = ({ label, code }: Line) => {
    const look = code === null ? "idml-clip idml-grow idml-others" : "idml-clip idml-grow";
    return h("span", { class: look, title: code ? `${label} (${code})` : null }, label);
  };
  const marks = (line: Line) => {
    const dots = line.at.map((x) => `M${x} .5h0`).join("");
    return [name(line), drawing(line.code === null ? "idml-others" : "", "M0 .5h1", 0.25, dots, 6)];
  };
  const curve = (line: Journey["curves"][number]) => {
    const [low, high] = [Math.min(...line.values), Math.max(...line.values)];
    const y = (value: number) => (high > low ? 0.85 - (0.7 * (value - low)) / (high - low) : 0.5);
    const points = line.values.map((value, index) => `${line.at[index]} ${y(value).toFixed(3)}`);
    const dots = points.map((point) => `M${point}h0`).join("");
    return [
      h("span", { class: "idml-row" }, name(line), h("small", {}, line.range)),
      drawing("idml-curve", `M${points.join("L")}`, 1.25, dots, 3.5),
    ];
  };
  return h(
    "div",
    { class: "idml-journey", role: "figure", "aria-label": "Journey" },
    curves.length > 0 && [h("small", {}, "measurements"), curves.map(curve)],
    lanes.map(({ kind, lines }) => [h("small", {}, kind), lines.map(marks)]),
    h(
      "div",
      { class: "idml-row idml-top" },
      [...new Set(ends)].map((end) => h("small", {}, end)),
    ),
  );
}

/** A line and dots in a unit square that stretches to fit. Both paths hold only numbers. */
function drawing(look: string, line: string, thin: number, dots: string, thick: number) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "-0.02 0 1.04 1");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("class", look);
  svg.innerHTML = `<path d="${line}" stroke-width="${thin}"/><path d="${dots}" stroke-width="${thick}"/>`;
  return svg;
}
