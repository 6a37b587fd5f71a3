import { combineFor, explain, select, shownRows } from "../actions";
import { NONE } from "../rows";
import type { App } from "../state";
import { insideLoop, nearest, type Point } from "./geometry";
import type { PatientMap } from "./map";
import { tooltip } from "./tooltip";

const CLICK_PIXELS = 4;
const REACH_PIXELS = 12;
/** The radius of the ring that cohort.css draws while the map has keyboard focus. */
const RING_PIXELS = 36;

/** Mouse, touch and keys on the map. */
export function addGestures(app: App, map: PatientMap): void {
  const { element, camera } = map;
  const hover = tooltip(app, map);
  let drag: { start: Point; last: Point; moved: boolean; pans: boolean } | null = null;

  const positionOf = (event: MouseEvent): Point => {
    const box = element.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  };
  const under = (at: Point) => nearest(map.screen, at, REACH_PIXELS, app.store.state.filter?.rows);
  const caught = (inside: (x: number, y: number) => boolean) =>
    shownRows(app, (row) =>
      inside(map.screen[2 * row] as number, map.screen[2 * row + 1] as number),
    );
  const endDrag = () => {
    drag = map.loop = null;
    map.redrawMarks();
  };

  element.addEventListener("pointerdown", (event) => {
    if (event.button > 1 || !event.isPrimary) return;
    const start = positionOf(event);
    const pans = event.button === 1 || app.store.state.tool === "pan";
    drag = { start, last: start, moved: false, pans };
    map.loop = pans ? null : [start];
    element.setPointerCapture(event.pointerId);
    element.dataset.input = "pointer";
    element.focus({ preventScroll: true });
    hover(null);
  });
  // JupyterLab would take a Shift-press as selecting a range of cells.
  element.addEventListener("mousedown", (event) => event.preventDefault());

  element.addEventListener("pointermove", (event) => {
    const at = positionOf(event);
    if (!drag) return hover(under(at));
    drag.moved ||= Math.hypot(at[0] - drag.start[0], at[1] - drag.start[1]) > CLICK_PIXELS;
    if (drag.pans) {
      camera.pan(at[0] - drag.last[0], at[1] - drag.last[1]);
      map.redraw();
    } else {
      map.loop?.push(at);
      map.redrawMarks();
    }
    drag.last = at;
  });

  element.addEventListener("pointerup", (event) => {
    const combine = combineFor(event);
    if (drag?.moved && map.loop) {
      explain(app, caught(insideLoop(map.loop)), combine);
    } else if (drag && !drag.moved) {
      const row = under(drag.start);
      if (row === null) {
        if (combine === "replace") select(app, NONE);
      } else if (combine === "replace") app.store.set({ patient: row, tab: "Patient" });
      else select(app, Int32Array.of(row), combine);
    }
    endDrag();
  });
  element.addEventListener("pointercancel", endDrag);
  element.addEventListener("pointerleave", () => hover(null));

  const zoomByWheel = (event: WheelEvent) => {
    // Until the map is clicked, the wheel scrolls the notebook past it. Ctrl is also a pinch.
    if (!event.ctrlKey && !element.matches(":focus")) return;
    event.preventDefault();
    if (drag) return;
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    camera.zoomBy(Math.exp(-Math.min(Math.max(pixels, -80), 80) / 300), ...positionOf(event));
    hover(null);
    map.redraw();
  };
  element.addEventListener("wheel", zoomByWheel, { passive: false });

  element.addEventListener("blur", () => delete element.dataset.input);
  element.addEventListener("keydown", (event) => {
    const [x, y] = [camera.width / 2, camera.height / 2];
    const inRing = (atX: number, atY: number) => Math.hypot(atX - x, atY - y) < RING_PIXELS;
    const keys: Record<string, () => void> = {
      ArrowLeft: () => camera.pan(30, 0),
      ArrowRight: () => camera.pan(-30, 0),
      ArrowUp: () => camera.pan(0, 30),
      ArrowDown: () => camera.pan(0, -30),
      "+": () => camera.zoomBy(1.3),
      "=": () => camera.zoomBy(1.3),
      "-": () => camera.zoomBy(1 / 1.3),
      "0": () => camera.reset(),
      l: () => app.store.set({ tool: "lasso" }),
      p: () => app.store.set({ tool: "pan" }),
      Enter: () => explain(app, caught(inRing), combineFor(event)),
      Escape: () => (drag ? endDrag() : select(app, NONE)),
    };
    const action = !event.ctrlKey && !event.metaKey && keys[event.key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    if (/^(Arrow|Enter)/.test(event.key)) delete element.dataset.input;
    action();
    map.redraw();
  });
}
