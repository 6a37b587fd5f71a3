import type { Kernel } from "./kernel";

export interface Figure {
  data: object[];
  layout: { template?: { layout: Record<string, object> } } & Record<string, unknown>;
}

export interface Plotly {
  react(element: HTMLElement, data: object[], layout: object, config: object): Promise<unknown>;
  purge(element: HTMLElement): void;
}

const SHARED = Symbol.for("idml_widget.plotly");
const page = globalThis as { [SHARED]?: Promise<Plotly>; Plotly?: unknown };

/** plotly.js from the kernel's own plotly package, fetched once for all widgets on the page. */
export async function loadPlotly(kernel: Kernel): Promise<Plotly> {
  // The widget that asked first may be closed before its answer comes, so the wait is limited.
  const giveUp = new Promise<undefined>((resolve) => setTimeout(resolve, 10_000));
  const loaded = page[SHARED] && (await Promise.race([page[SHARED].catch(() => giveUp), giveUp]));
  if (loaded) return loaded;
  page[SHARED] = fetchPlotly(kernel);
  return page[SHARED];
}

async function fetchPlotly(kernel: Kernel): Promise<Plotly> {
  const gzipped = await kernel.ask<Uint8Array<ArrayBuffer>>("plotly_js");
  const unzipped = new Blob([gzipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  // Hiding `define` keeps a page's AMD loader from taking the module.
  const parts = [
    "const module = { exports: {} }, exports = module.exports, define = undefined;\n",
    await new Response(unzipped).blob(),
    "\n;export default module.exports;",
  ];
  const url = URL.createObjectURL(new Blob(parts, { type: "text/javascript" }));
  const pagesOwn = page.Plotly;
  try {
    return (await import(url)).default;
  } finally {
    page.Plotly = pagesOwn;
    URL.revokeObjectURL(url);
  }
}
