import { type Kernel, newestOnly } from "./kernel";

export interface Progress {
  stage: string;
  done: number;
  total: number | null;
}

/** What every widget has beside its own sections. */
export interface Work {
  progress: Progress | null;
  failure: string | null;
}

interface Synced {
  progress: Progress | null;
  sections: Record<string, { version: number; value: unknown }>;
}

const POLL_MS = 80;

/** The view's copy of the Python widget's sections. It polls while the kernel is at work. */
export class Store<Sections extends object> {
  /** A section is absent until the kernel has sent it. */
  readonly state: Partial<Sections & Work> = {};
  onError = (_error: unknown) => {};
  private readonly have: Record<string, number> = {};
  private readonly watchers: { names: PropertyKey[]; run(): void }[] = [];
  private patience = 4000;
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
  set(sections: Partial<Sections & Work>): void {
    Object.assign(this.state, sections);
    for (const { names, run } of this.watchers) {
      if (names.some((name) => name in sections)) run();
    }
  }

  readonly sync = newestOnly(async () => {
    clearTimeout(this.timer);
    if (this.closed) return;
    // A reply can be lost, or held up by a running cell: ask again, ever more rarely.
    const answer = this.kernel.ask<Synced>("sync", { have: this.have }).then(this.apply);
    const late = new Promise((resolve) => setTimeout(resolve, this.patience, "late"));
    if ((await Promise.race([answer.catch(this.onError), late])) === "late") {
      this.patience *= 2;
      this.sync();
    } else if (this.state.progress) {
      this.timer = window.setTimeout(this.sync, POLL_MS);
    }
  });

  close(): void {
    this.closed = true;
  }

  private readonly apply = ({ progress, sections }: Synced): void => {
    this.patience = 4000;
    const fresh: Record<string, unknown> = {};
    if (progress || this.state.progress !== null) fresh.progress = progress;
    for (const [name, { version, value }] of Object.entries(sections)) {
      if (this.have[name] === version) continue;
      this.have[name] = version;
      fresh[name] = value;
    }
    this.set(fresh as Partial<Sections & Work>);
  };
}
