/** Which part of the map is in view. Screen positions are CSS pixels from the top left. */
export class Camera {
  width = 0;
  height = 0;
  private bounds = { x: 0, y: 0, width: 1, height: 1 };
  private zoomed = 1;
  /** How far the view's centre is from that of the points, in map units. */
  private shift = { x: 0, y: 0 };

  get zoom(): number {
    return this.zoomed;
  }

  /** Frame these points; the analyst's zoom and pan are kept, relative to that frame. */
  frame(points: Float32Array): void {
    let [left, right, bottom, top] = [Infinity, -Infinity, Infinity, -Infinity];
    for (let at = 0; at < points.length; at += 2) {
      const x = points[at] as number;
      const y = points[at + 1] as number;
      if (x < left) left = x;
      if (x > right) right = x;
      if (y < bottom) bottom = y;
      if (y > top) top = y;
    }
    const [width, height] = [right - left || 1, top - bottom || 1];
    this.bounds = { x: (left + right) / 2, y: (bottom + top) / 2, width, height };
  }

  reset(): void {
    this.zoomed = 1;
    this.shift = { x: 0, y: 0 };
  }

  pan(right: number, down: number): void {
    this.shift.x -= right / this.scale;
    this.shift.y += down / this.scale;
  }

  /** Zoom, keeping what is under the screen position (x, y) in place. */
  zoomBy(factor: number, x = this.width / 2, y = this.height / 2): void {
    const [right, down] = [x - this.width / 2, y - this.height / 2];
    this.pan(-right, -down);
    this.zoomed = Math.min(Math.max(this.zoomed * factor, 0.5), 500);
    this.pan(right, down);
  }

  project(points: Float32Array, screen: Float32Array): void {
    const scale = this.scale;
    const left = this.width / 2 - (this.bounds.x + this.shift.x) * scale;
    const top = this.height / 2 + (this.bounds.y + this.shift.y) * scale;
    for (let at = 0; at < points.length; at += 2) {
      screen[at] = left + (points[at] as number) * scale;
      screen[at + 1] = top - (points[at + 1] as number) * scale;
    }
  }

  private get scale(): number {
    const fit = Math.min(this.width / this.bounds.width, this.height / this.bounds.height);
    return 0.88 * fit * this.zoomed;
  }
}
