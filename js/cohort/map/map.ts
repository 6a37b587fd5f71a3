import { h } from "../../ui/dom";
import type { App } from "../state";
import { Camera } from "./camera";
import { Dots, type Layer } from "./dots";
import type { Point } from "./geometry";
import { layersOf } from "./layers";
import { Names } from "./names";

const GLIDE_MS = 900;
const HELP =
  "Map of patients. Arrow keys pan, plus and minus zoom, 0 shows all. " +
  "Enter selects around the centre, and Escape clears the selection.";

/** The picture: dots, names and marks, and the glide from one layout to the next. */
export class PatientMap {
  readonly element: HTMLElement;
  readonly camera = new Camera();
  /** Where each patient is drawn now. */
  screen = new Float32Array();
  hovered: number | null = null;
  /** The lasso being drawn. Points hold still meanwhile, so that it catches what it encloses. */
  loop: Point[] | null = null;
  private readonly dots = new Dots();
  private readonly marks = h("canvas");
  private readonly names: Names;
  private layers: Layer[] = [];
  private points = new Float32Array();
  private glide: { from: Float32Array; to: Float32Array; elapsed: number } | null = null;
  private lastFrame = 0;
  private frame = 0;
  private dotsStale = true;

  constructor(private readonly app: App) {
    this.names = new Names(app);
    this.element = h(
      "div",
      { class: "idml-map", tabindex: 0, role: "application", "aria-label": HELP },
      this.dots.canvas,
      this.names.element,
      this.marks,
    );
    const { store } = app;
    const restyle = () => {
      this.layers = layersOf(app);
      this.redraw();
    };
    store.watch(["map"], () => this.moveTo(store.state.map?.points));
    store.watch(["colouring", "groups", "filter", "selection"], restyle);
    store.watch(["map", "cohorts", "descriptions", "colouring"], () => {
      this.names.rebuild();
      this.redraw();
    });
    store.watch(["patient", "reviewing", "tab"], () => this.redrawMarks());
    app.onTheme(restyle);
    app.onResize(this.element, restyle); // colours can be read only once the map is on the page
    app.onClose(() => cancelAnimationFrame(this.frame));
  }

  redraw(): void {
    this.dotsStale = true;
    this.redrawMarks();
  }

  redrawMarks(): void {
    this.frame ||= requestAnimationFrame((now) => this.draw(now));
  }

  private moveTo(to?: Float32Array): void {
    if (!to) return;
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (to.length !== this.points.length) {
      this.points = to.slice();
      this.screen = new Float32Array(to.length);
      this.hovered = null;
    }
    const first = !this.element.dataset.state;
    this.glide = { from: this.points.slice(), to, elapsed: first || still ? GLIDE_MS : 0 };
    this.element.dataset.state = "gliding";
    this.lastFrame = performance.now();
  }

  private draw(now: number): void {
    this.frame = 0;
    const { clientWidth: width, clientHeight: height } = this.element;
    const { colouring } = this.app.store.state;
    if (!width || !height || !colouring) return;
    if (this.glide) this.advance(this.glide, this.loop ? 0 : Math.max(now - this.lastFrame, 0));
    this.lastFrame = now;
    if (this.dotsStale) {
      this.dotsStale = false;
      Object.assign(this.camera, { width, height });
      this.camera.project(this.points, this.screen);
      const look = { width, height, radius: this.radius, background: this.app.colour("page") };
      this.dots.draw(this.screen, colouring.classes, this.layers, look);
      this.names.place(this.screen, width, height);
    }
    this.drawMarks(width, height);
    this.element.dataset.state = this.glide ? "gliding" : "still";
  }

  private advance(glide: NonNullable<PatientMap["glide"]>, milliseconds: number): void {
    glide.elapsed += milliseconds;
    const time = Math.min(glide.elapsed / GLIDE_MS, 1);
    const eased = time * time * (3 - 2 * time);
    for (let at = 0; at < this.points.length; at++) {
      this.points[at] = (glide.from[at] as number) * (1 - eased) + (glide.to[at] as number) * eased;
    }
    this.camera.frame(this.points);
    this.dotsStale = true;
    if (time < 1) this.redrawMarks();
    else this.glide = null;
  }

  private get radius(): number {
    const crowd = this.points.length / 2 / this.camera.zoom ** 1.5;
    return Math.min(Math.max(26 / crowd ** 0.3, 0.5), 5.5);
  }

  private drawMarks(width: number, height: number): void {
    const pen = this.marks.getContext("2d");
    if (!pen) return;
    this.marks.width = width * devicePixelRatio;
    this.marks.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const { tab, patient, reviewing } = this.app.store.state;
    const open = tab === "Patient" ? patient : tab === "Review" ? reviewing : null;
    for (const row of [open, this.hovered]) {
      if (row == null) continue;
      const [x = 0, y = 0] = this.screen.subarray(2 * row);
      pen.beginPath();
      pen.arc(x, y, this.radius + (row === open ? 6 : 3), 0, 2 * Math.PI);
      for (const [colour, lineWidth] of [
        ["page", 5],
        ["text", 2],
      ] as const) {
        Object.assign(pen, { lineWidth, strokeStyle: this.app.colour(colour) }).stroke();
      }
    }
    if (!this.loop) return;
    pen.beginPath();
    for (const [x, y] of this.loop) pen.lineTo(x, y);
    pen.closePath();
    const accent = this.app.colour("accent");
    Object.assign(pen, { lineWidth: 1.5, strokeStyle: accent, fillStyle: accent }).stroke();
    Object.assign(pen, { globalAlpha: 0.12 }).fill();
  }
}
