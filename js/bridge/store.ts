import { type Kernel, KernelGone } from "./kernel";

export interface Progress {
  stage: string;
  done: number;
  total: number | null;
}

/** What every widget has beside its own sections. */
export interface Work {
  progress: Progress | null;
  failure: string | null;
  /** Sent again whenever what an error or a question was about has changed. */
  subject: null;
  /** "busy" while a cell keeps the kernel from answering. */
  kernel: "here" | "busy" | "gone";
}

interface Synced {
  progress: Progress | null;
  /** Whether something will change without a word from the kernel. */
  poll: boolean;
  sections: Record<string, { version: number; value: unknown }>;
}

const POLL_MS = 80;
const PATIENCE_MS = 3000;

/** The view's copy of the Python widget's sections. It polls while the kernel is at work. */
export class Store<Sections extends object> {
  /** A section is absent until the kernel has sent it. */
  readonly state: Partial<Sections & Work> = {};
  /** What the kernel sends is held back until this settles. */
  held: Promise<unknown> = Promise.resolve();
  onError = (_error: unknown) => {};
  private readonly have: Record<string, number> = {};
  private readonly watchers: { names: PropertyKey[]; run(): void }[] = [];
  private syncing: Promise<void> = Promise.resolve();
  private waiting = false;
  private timer = 0;
  private closed = false;

  constructor(private readonly kernel: Kernel) {
    kernel.onChanged = this.sync;
  }

  /** Call `run` after any of these sections has changed. */
  watch(names: (keyof (Sections & Work))[], run: () => void): void {
    this.watchers.push({ names, run });
  }

  /** Set sections that this view holds alone, or ahead of the kernel's answer. */
  set(sections: Partial<Sections & Work> | Partial<Work>): void {
    Object.assign(this.state, sections);
    for (const { names, run } of this.watchers) {
      if (names.some((name) => name in sections)) run();
    }
  }

  /** Settles once the view shows all that the kernel had at the call. */
  readonly sync = (): Promise<void> => {
    if (this.waiting) return this.syncing;
    this.waiting = true;
    this.syncing = this.syncing.then(() => {
      this.waiting = false;
      return this.fetch().catch((error) => {
        if (error instanceof KernelGone) this.set({ kernel: "gone" });
        else this.onError(error);
      });
    });
    return this.syncing;
  };

  close(): void {
    this.closed = true;
  }

  private async fetch(): Promise<void> {
    clearTimeout(this.timer);
    let patience = PATIENCE_MS;
    while (!this.closed) {
      const changes = this.kernel.changes;
      const late = new Promise<null>((resolve) => setTimeout(resolve, patience, null));
      const answer = this.kernel.ask<Synced>("sync", { have: this.have });
      const synced = await Promise.race([answer, late]);
      if (!synced) {
        // A reply can be lost, or held up by a running cell: ask again, ever more rarely.
        this.set({ kernel: "busy" });
        patience *= 2;
        continue;
      }
      await this.held;
      // An answer from before this view's latest change would take that change off the screen.
      if (changes !== this.kernel.changes) continue;
      if (synced.poll) this.timer = window.setTimeout(this.sync, POLL_MS);
      return this.apply(synced);
    }
  }

  private apply({ progress, sections }: Synced): void {
    const fresh: Record<string, unknown> = {};
    if (this.state.kernel !== "here") fresh.kernel = "here";
    if (progress || this.state.progress !== null) fresh.progress = progress;
    for (const [name, { version, value }] of Object.entries(sections)) {
      this.have[name] = version;
      fresh[name] = value;
    }
    this.set(fresh as Partial<Sections & Work>);
  }
}
