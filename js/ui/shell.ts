import type { AnyModel } from "@anywidget/types";
import { Kernel, KernelGone } from "../bridge/kernel";
import { Store } from "../bridge/store";
import { type Child, fill, h } from "./dom";
import { keepFocus } from "./focus";
import { Notice } from "./notice";
import { followTheme } from "./theme";
import "./base.css";

const WAITING =
  "Run this cell to start the widget. If another cell is running, it appears when that ends.";
const GONE = "The kernel has restarted or ended. Run the cells again, down to this one.";
const LONGEST_PRESS_MS = 1000;

/** What a widget's view stands on: its kernel, state, theme, notices and clean-up. */
export class Shell<Sections extends object> {
  readonly kernel: Kernel;
  readonly store: Store<Sections>;
  readonly root = h("div", { class: "idml", tabindex: -1 });
  readonly notice = new Notice(this.root);
  /** Fields that may hold text which the kernel lacks. `commit` says whether it was taken. */
  readonly drafts: { input: HTMLElement; commit(): Promise<boolean> }[] = [];
  private readonly cleanUps: (() => void)[] = [];
  private readonly themeWatchers: (() => void)[] = [];

  constructor(model: AnyModel, host: HTMLElement) {
    this.kernel = new Kernel(model);
    this.store = new Store(this.kernel);
    this.store.watch(["subject"], () => this.notice.dismiss());
    let failure = "";
    this.store.watch(["failure"], () => {
      this.notice.dismiss(failure);
      failure = this.store.state.failure ?? "";
      if (failure) this.notice.say(failure);
    });
    this.onClose(keepFocus(this.root));
    this.onClose(
      followTheme(this.root, () => {
        for (const run of this.themeWatchers) run();
      }),
    );
    this.root.addEventListener("pointerdown", this.holdStill);
    host.append(this.root);
  }

  /** Show `content` once the kernel answers. Returns the clean-up that anywidget calls. */
  start(...content: Child[]): () => void {
    const body = h("div", { class: "idml-body", hidden: true }, content);
    const waiting = h("p", { class: "idml-waiting" }, WAITING);
    fill(this.root, waiting, body);
    const reveal = () => {
      waiting.hidden = true;
      body.hidden = false;
    };
    this.store.watch(["progress"], reveal);
    this.store.watch(["kernel"], () => {
      body.inert = this.store.state.kernel === "gone";
      if (body.hidden) return;
      waiting.hidden = !body.inert;
      waiting.textContent = body.inert ? GONE : "";
    });
    this.store.onError = (error) => {
      reveal();
      this.fail(error);
    };
    void this.store.sync();
    // Some hosts drop the kernel's "changed" message, so sync when the user comes back.
    for (const event of ["pointerenter", "focusin"]) {
      this.root.addEventListener(event, this.store.sync);
    }
    return () => {
      this.store.close();
      this.kernel.close();
      for (const run of this.cleanUps) run();
    };
  }

  /**
   * Run a command that changes something, and settle once the change is on show. Its error is
   * shown, and the result is then undefined.
   */
  async act<T = null>(name: string, args: object = {}): Promise<T | undefined> {
    const said = this.notice.message;
    const told = this.kernel.tell<T>(name, args);
    const shown = this.store.sync(); // at once, as it also notices a busy kernel
    const result = await told.catch(this.refused);
    if (result === undefined) return;
    await this.store.held;
    this.notice.dismiss(said);
    await shown;
    return result;
  }

  /** Run a command that only reads. Its error is shown, and the result is then undefined. */
  read<T>(name: string, args: object = {}): Promise<T | undefined> {
    return this.kernel.ask<T>(name, args).catch(this.refused);
  }

  /** Send all that is typed, ahead of work that depends on it. False if any is refused. */
  async commit(): Promise<boolean> {
    for (const { input, commit } of this.drafts) {
      if (await commit()) continue;
      // Whatever has folded the field away listens for this.
      input.dispatchEvent(new Event("refused", { bubbles: true }));
      input.focus();
      return false;
    }
    return true;
  }

  readonly fail = (error: unknown): undefined => {
    if (error instanceof KernelGone) return;
    this.notice.say(error instanceof Error ? error.message : String(error));
  };

  /** After a sync, or news of an earlier change would take the message down at once. */
  private readonly refused = async (error: unknown): Promise<undefined> => {
    await this.store.sync();
    this.fail(error);
  };

  /** A button that is redrawn or moved between press and release would lose its click. */
  private readonly holdStill = ({ target }: PointerEvent): void => {
    if (!(target as Element).closest("button, label, summary")) return;
    this.store.held = new Promise((release) => {
      setTimeout(release, LONGEST_PRESS_MS);
      addEventListener("pointerup", () => setTimeout(release), { once: true });
    });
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
