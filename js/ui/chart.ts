import { newestOnly } from "../bridge/kernel";
import { type Figure, loadPlotly, type Plotly } from "../bridge/plotly";
import { h } from "./dom";
import type { Shell } from "./shell";

// plotly.js 4 has a toolbar button that uploads the chart, so the buttons are listed in full.
const CONFIG = { displaylogo: false, modeBarButtons: [["toImage"]], showTips: false };

/** A plotly figure from the kernel, in the host's theme. plotly.js loads when one is first seen. */
export class Chart<Sections extends object> {
  readonly element: HTMLElement;
  /** Called with the clicked point as plotly describes it. */
  onClick = (_point: { pointIndex: number; curveNumber: number; customdata?: unknown }) => {};
  private readonly plot = h("div");
  private figure: Figure | null = null;
  private plotly: Plotly | null = null;

  constructor(
    private readonly shell: Shell<Sections>,
    label: string,
    height = 200,
  ) {
    const attributes = { class: "idml-chart", role: "figure", "aria-label": label };
    this.element = h("div", { ...attributes, style: `height: ${height}px` }, this.plot);
    shell.onTheme(this.draw);
    shell.onResize(this.element, this.draw);
    shell.onClose(() => this.plotly?.purge(this.plot));
  }

  /** Draw `figure`, at its own height if it has one. */
  show(figure: Figure | null | undefined): void {
    this.figure = figure ?? null;
    this.element.hidden = !figure;
    if (figure?.layout.height) this.element.style.height = `${figure.layout.height}px`;
    this.draw();
  }

  private readonly draw = newestOnly(() => this.render().catch(this.shell.fail));

  private async render(): Promise<void> {
    if (!this.figure || !this.element.clientWidth) return;
    const first = !this.plotly;
    this.plotly ??= await loadPlotly(this.shell.kernel);
    const { data = [], layout = {} } = this.figure ?? {};
    const size = { width: this.element.clientWidth, height: this.element.clientHeight };
    await this.plotly.react(this.plot, data, { ...this.themed(layout), ...size }, CONFIG);
    if (!first) return;
    type Click = { points: Parameters<Chart<Sections>["onClick"]>[0][] };
    const emitter = this.plot as unknown as { on(name: string, run: (e: Click) => void): void };
    emitter.on("plotly_click", ({ points: [point] }) => point && this.onClick(point));
  }

  private themed(layout: Figure["layout"]): object {
    const colour = (name: string) => this.shell.colour(name);
    const look = layout.template?.layout ?? {};
    const lines = { gridcolor: colour("grid"), linecolor: colour("line") };
    const family = getComputedStyle(this.element).fontFamily;
    const themed = {
      ...look,
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { family, size: 11, color: colour("soft") },
      modebar: { bgcolor: "transparent", color: colour("soft"), activecolor: colour("text") },
      hoverlabel: {
        bgcolor: colour("page"),
        bordercolor: colour("line"),
        font: { family, color: colour("text") },
      },
      xaxis: { ...look.xaxis, ...lines },
      yaxis: { ...look.yaxis, ...lines },
    };
    return {
      ...layout,
      template: { layout: themed, data: { bar: [{ insidetextfont: { color: colour("text") } }] } },
    };
  }
}
