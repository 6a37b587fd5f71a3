/**
 * Draws dots straight into pixels. Canvas paths slow down past some ten thousand dots, and a page
 * may hold only a few WebGL canvases.
 */

export interface Layer {
  rows: Int32Array;
  /** Of the usual radius, and pixels added to that. */
  size: number;
  rim?: number;
  opacity: number;
  /** One CSS hex colour for all, or one for each class. */
  colours: string | string[];
}

export class Dots {
  readonly canvas = document.createElement("canvas");
  private image: ImageData | null = null;

  draw(
    screen: Float32Array,
    classes: Uint8Array,
    layers: Layer[],
    look: { width: number; height: number; radius: number; background: string },
  ): void {
    const ratio = Math.min(devicePixelRatio, 2);
    const [width, height] = [Math.round(look.width * ratio), Math.round(look.height * ratio)];
    if (this.image?.width !== width || this.image.height !== height) {
      this.image = new ImageData(width, height);
      Object.assign(this.canvas, { width, height });
    }
    const pixels = new Uint32Array(this.image.data.buffer).fill(packed(look.background));
    for (const { rows, size, rim = 0, opacity, colours } of layers) {
      const inks = Uint32Array.from([colours].flat(), packed);
      const shape = disc((look.radius * size + rim) * ratio, opacity);
      stamp(pixels, width, { screen, ratio, rows, classes, inks }, shape);
    }
    this.canvas.getContext("2d")?.putImageData(this.image, 0, 0);
  }
}

/** A function of its own, so that the engine compiles this loop once and for the same types. */
function stamp(
  pixels: Uint32Array,
  width: number,
  dots: {
    screen: Float32Array;
    ratio: number;
    rows: Int32Array;
    classes: Uint8Array;
    inks: Uint32Array;
  },
  { across, down, cover }: ReturnType<typeof disc>,
): void {
  const { screen, ratio, rows, classes, inks } = dots;
  const height = pixels.length / width;
  for (let dot = 0; dot < rows.length; dot++) {
    const row = rows[dot] as number;
    const x = Math.floor((screen[2 * row] as number) * ratio + 0.5);
    const y = Math.floor((screen[2 * row + 1] as number) * ratio + 0.5);
    if (x < 0 || y < 0 || x >= width || y >= height) continue;
    const ink = inks[inks.length > 1 ? (classes[row] as number) : 0] as number;
    for (let index = 0; index < cover.length; index++) {
      const column = (x | 0) + (across[index] as number);
      const at = ((y | 0) + (down[index] as number)) * width + column;
      if (column < 0 || column >= width || at < 0 || at >= pixels.length) continue;
      pixels[at] = mix(pixels[at] as number, ink, cover[index] as number);
    }
  }
}

/** The pixels of a smooth-edged disc: their offsets, and how much ink each takes, out of 256. */
function disc(radius: number, opacity: number) {
  const [across, down, cover]: [number[], number[], number[]] = [[], [], []];
  const reach = Math.ceil(radius);
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      const share = Math.min(radius + 0.5 - Math.hypot(x, y), 1);
      if (share < 0.1) continue;
      across.push(x);
      down.push(y);
      cover.push(Math.round(share * opacity * 256));
    }
  }
  return {
    across: Int32Array.from(across),
    down: Int32Array.from(down),
    cover: Int32Array.from(cover),
  };
}

/** "#rrggbb" or "#rgb" as the four bytes of a pixel. */
function packed(colour: string): number {
  const digits = colour.slice(1);
  const rgb = Number.parseInt(digits.length === 3 ? digits.replace(/./g, "$&$&") : digits, 16);
  return 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

/** Blends red and blue in one multiplication, as they lie 16 bits apart. */
function mix(under: number, ink: number, cover: number): number {
  const redBlue = ((under & 0xff00ff) * (256 - cover) + (ink & 0xff00ff) * cover + 0x800080) >>> 8;
  const green = ((under & 0xff00) * (256 - cover) + (ink & 0xff00) * cover + 0x8000) >>> 8;
  return 0xff000000 | (redBlue & 0xff00ff) | (green & 0xff00);
}
