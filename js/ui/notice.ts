import { button, iconButton } from "./controls";
import { fill, h } from "./dom";

export interface Choice {
  label: string;
  choose(): void;
}

/** The blocks that a notice may follow. They are never drawn anew, which would remove it. */
const BLOCKS = "[data-notices], .idml-body > *";

/** An error or a question. It takes a line of its own, after the block that was used last. */
export class Notice {
  /** The text on show, if any. */
  message = "";
  private readonly element = h("div", { class: "idml-notice", role: "alert", hidden: true });
  private block: Element | null = null;

  constructor(private readonly root: HTMLElement) {
    const note = ({ target }: Event) => {
      if (this.element.contains(target as Element)) return;
      this.block = (target as Element).closest(BLOCKS) ?? this.block;
    };
    for (const event of ["click", "change", "keydown", "pointerup"]) {
      root.addEventListener(event, note, { capture: true });
    }
  }

  /** Show a message, with a button for each way out. */
  say(message: string, choices: Choice[] = []): void {
    const { element, root } = this;
    const ways = choices.map(({ label, choose }) =>
      button(label, () => {
        this.dismiss();
        choose();
      }),
    );
    const close = iconButton("close", "Dismiss", () => this.dismiss());
    fill(element, h("span", {}, message), ways, close);
    const shown = this.block?.checkVisibility() ? this.block : root.querySelector(BLOCKS);
    shown?.after(element);
    element.hidden = false;
    this.message = message;
    if (root.matches(":focus-within")) element.scrollIntoView({ block: "nearest" });
  }

  /** Take down any message, or only this one. */
  dismiss(message = this.message): void {
    if (message !== this.message) return;
    this.element.hidden = true;
    this.message = "";
  }
}
