/** Questions about points on the screen, given as x and y of each patient in turn. */

import { rowsByKind } from "../rows";

export type Point = [x: number, y: number];

/** A test for being inside a hand-drawn loop, which may cross itself or go round twice. */
export function insideLoop(loop: Point[]): (x: number, y: number) => boolean {
  // Edges are filed by the rows of pixels they cross, so a test looks at only a few.
  const edgesAt = new Map<number, [Point, Point][]>();
  for (const [index, from] of loop.entries()) {
    const to = loop[(index + 1) % loop.length] as Point;
    for (let y = Math.floor(Math.min(from[1], to[1])); y <= Math.max(from[1], to[1]); y++) {
      if (!edgesAt.get(y)?.push([from, to])) edgesAt.set(y, [[from, to]]);
    }
  }
  return (x, y) => {
    let winding = 0;
    for (const [[x0, y0], [x1, y1]] of edgesAt.get(Math.floor(y)) ?? []) {
      const crosses = y0 <= y !== y1 <= y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0);
      if (crosses) winding += Math.sign(y1 - y0);
    }
    return winding !== 0;
  };
}

/** The patient nearest to a position, if one is within `reach` pixels. */
export function nearest(
  screen: Float32Array,
  [x, y]: Point,
  reach: number,
  among?: Int32Array,
): number | null {
  let [best, least] = [null as number | null, reach * reach];
  for (let index = 0; index < (among?.length ?? screen.length / 2); index++) {
    const row = among?.[index] ?? index;
    const distance =
      ((screen[2 * row] as number) - x) ** 2 + ((screen[2 * row + 1] as number) - y) ** 2;
    if (distance < least) [best, least] = [row, distance];
  }
  return best;
}

/** For each class, a patient in its densest part. A mean could fall between two islands. */
export function hearts(points: Float32Array, classes: Uint8Array, count: number): number[] {
  return rowsByKind(classes, count).map((all) => {
    const step = Math.ceil(all.length / 200);
    const sample = Array.from({ length: all.length / step }, (_, at) => all[at * step] as number);
    const closeness = sample.map((row) => {
      let sum = 0;
      for (const other of sample) {
        const across = (points[2 * row] as number) - (points[2 * other] as number);
        const up = (points[2 * row + 1] as number) - (points[2 * other + 1] as number);
        sum += 1 / (0.1 + across * across + up * up); // the map has unit spread
      }
      return sum;
    });
    return sample[closeness.indexOf(Math.max(...closeness))] ?? 0;
  });
}
