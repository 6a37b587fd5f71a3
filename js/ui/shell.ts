import type { AnyModel } from "@anywidget/types";
import { Kernel } from "../bridge/kernel";
import { Store } from "../bridge/store";
import { button, iconButton } from "./controls";
import { type Child, fill, h } from "./dom";
import { followTheme } from "./theme";
import "./base.css";

export interface Choice {
  label: string;
  choose(): void;
}

/** What a widget's view stands on: its kernel, state, theme, notices and clean-up. */
export class Shell<Sections extends object> {
  readonly kernel: Kernel;
  readonly store: Store<Sections>;
  readonly root = h("div", { class: "idml" });
  /** Where errors and questions appear; the widget places it. */
  readonly notice = h("div", { class: "idml-notice", role: "alert", hidden: true });
  private readonly cleanUps: (() => void)[] = [];
  private readonly themeWatchers: (() => void)[] = [];

  constructor(model: AnyModel, host: HTMLElement) {
    this.kernel = new Kernel(model);
    this.store = new Store(this.kernel);
    this.store.onError = this.fail;
    this.store.watch(["failure"], () => {
      if (this.store.state.failure) this.say(this.store.state.failure);
    });
    this.onClose(
      followTheme(this.root, () => {
        for (const run of this.themeWatchers) run();
      }),
    );
    host.append(this.root);
  }

  /** Show `content` once the kernel answers. Returns the clean-up that anywidget calls. */
  start(...content: Child[]): () => void {
    const body = h("div", { class: "idml-body", hidden: true }, content);
    const waiting = h(
      "p",
      { class: "idml-waiting" },
      "Run this cell to start the widget. If another cell is running, it appears when that ends.",
    );
    fill(this.root, waiting, body);
    const reveal = () => {
      waiting.remove();
      body.hidden = false;
    };
    this.store.watch(["progress"], reveal);
    this.store.onError = (error) => {
      reveal();
      this.fail(error);
    };
    this.store.sync();
    // Some hosts drop the kernel's "changed" message, so sync when the user comes back.
    for (const event of ["pointerenter", "focusin"])
      this.root.addEventListener(event, () => this.store.sync());
    return () => {
      this.store.close();
      this.kernel.close();
      for (const run of this.cleanUps) run();
    };
  }

  /** Run a command that changes something. Its error is shown, and the result is then undefined. */
  act<T = null>(name: string, args: object = {}): Promise<T | undefined> {
    this.dismiss();
    return this.kernel.tell<T>(name, args).catch(this.fail);
  }

  /** Run a command that only reads. Its error is shown, and the result is then undefined. */
  read<T>(name: string, args: object = {}): Promise<T | undefined> {
    return this.kernel.ask<T>(name, args).catch(this.fail);
  }

  /** Show a message, with a button for each way out. */
  say(message: string, choices: Choice[] = []): void {
    fill(
      this.notice,
      h("span", {}, message),
      choices.map(({ label, choose }) => button(label, choose)),
      iconButton("close", "Dismiss", () => this.dismiss()),
    );
    this.notice.hidden = false;
  }

  dismiss(): void {
    this.notice.hidden = true;
  }

  readonly fail = (error: unknown): undefined => {
    this.say(error instanceof Error ? error.message : String(error));
  };

  /** A colour of the present theme, by its name in base.css, such as "text". */
  colour(name: string): string {
    return getComputedStyle(this.root).getPropertyValue(`--idml-${name}`).trim();
  }

  onTheme(run: () => void): void {
    this.themeWatchers.push(run);
  }

  onResize(element: HTMLElement, run: () => void): void {
    const observer = new ResizeObserver(run);
    observer.observe(element);
    this.onClose(() => observer.disconnect());
  }

  onClose(run: () => void): void {
    this.cleanUps.push(run);
  }
}
