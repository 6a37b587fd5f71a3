import { button } from "./controls";
import { h } from "./dom";

/** A row of tabs over their panels, with arrow keys as the ARIA tabs pattern has them. */
export class Tabs<Name extends string> {
  readonly element: HTMLElement;
  private readonly tabs = new Map<Name, HTMLElement>();

  constructor(
    private readonly panels: Record<Name, HTMLElement>,
    choose: (name: Name) => void,
  ) {
    const names = Object.keys(panels) as Name[];
    for (const [index, name] of names.entries()) {
      const onkeydown = (event: KeyboardEvent) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        const next = step && names.at((index + step) % names.length);
        if (!next) return;
        choose(next);
        this.tabs.get(next)?.focus();
      };
      this.tabs.set(
        name,
        button(name, () => choose(name), { role: "tab", onkeydown }),
      );
      panels[name].addEventListener("refused", () => choose(name));
      panels[name].setAttribute("role", "tabpanel");
      panels[name].setAttribute("aria-label", name);
    }
    const list = h("div", { role: "tablist" }, [...this.tabs.values()]);
    this.element = h("div", { class: "idml-tabs" }, list, Object.values<HTMLElement>(panels));
  }

  show(shown: Name): void {
    for (const [name, tab] of this.tabs) {
      tab.setAttribute("aria-selected", String(name === shown));
      tab.tabIndex = name === shown ? 0 : -1;
      this.panels[name].hidden = name !== shown;
    }
  }
}
