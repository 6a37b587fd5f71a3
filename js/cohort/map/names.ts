import { swatch } from "../../ui/controls";
import { fill, h } from "../../ui/dom";
import type { App } from "../state";
import { hearts } from "./geometry";

/** Each cohort's name, where the cohort is densest. */
export class Names {
  readonly element = h("div", { class: "idml-names", "aria-hidden": true });
  private tags: { element: HTMLElement; row: number }[] = [];

  constructor(private readonly app: App) {}

  rebuild(): void {
    const { map, cohorts, descriptions, colouring } = this.app.store.state;
    if (!map || !cohorts) return;
    const rows = hearts(map.points, cohorts.of, cohorts.list.length);
    this.tags = cohorts.list
      .map(({ name, colour, size }, index) => {
        const about = /^(Cohort|Group) \d+$/.test(name) && descriptions?.get(name);
        const element = h(
          "div",
          { class: "idml-name" },
          h("b", {}, colouring?.by === "cohort" && swatch(colour), name),
          about && h("small", {}, about),
        );
        return { element, size, row: rows[index] as number };
      })
      .sort((a, b) => b.size - a.size);
    fill(
      this.element,
      this.tags.map(({ element }) => element),
    );
  }

  /** Larger cohorts go first; a name that would cover another steps aside, or is left out. */
  place(screen: Float32Array, width: number, height: number): void {
    const placed: { x: number; y: number; wide: number; tall: number }[] = [];
    const sizes = this.tags.map(({ element }) => [element.offsetWidth, element.offsetHeight]);
    for (const [index, { element, row }] of this.tags.entries()) {
      const [wide = 0, tall = 0] = sizes[index] ?? [];
      const [atX = 0, atY = 0] = screen.subarray(2 * row);
      const x = Math.min(Math.max(atX, wide / 2), width - wide / 2);
      const free = (y: number) =>
        placed.every(
          (other) =>
            Math.abs(other.x - x) * 2 > other.wide + wide ||
            Math.abs(other.y - y) * 2 > other.tall + tall,
        );
      // Among few patients a name would hide most of its cohort, so it goes above.
      const steps = screen.length < 400 ? [-0.9, 0.9] : [0, 0.5, -0.5, 1.1, -1.1];
      const y = steps.map((step) => atY + step * tall).find((y) => y > tall / 2 && free(y));
      const inView = atX > 0 && atX < width && atY > 0 && atY < height;
      element.style.visibility = y !== undefined && inView ? "visible" : "hidden";
      if (y === undefined || !inView) continue;
      placed.push({ x, y, wide, tall });
      element.style.translate = `${Math.round(x - wide / 2)}px ${Math.round(y - tall / 2)}px`;
    }
  }
}
