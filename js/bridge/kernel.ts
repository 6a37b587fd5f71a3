import type { AnyModel } from "@anywidget/types";
import { bytesOf, CHUNK_BYTES, decode, encode } from "./wire";

interface Pending {
  chunks: Uint8Array[];
  resolve(result: unknown): void;
  reject(error: Error): void;
}

/** The kernel has restarted or ended, and the Python widget with it. */
export class KernelGone extends Error {}

/** Calls the commands of the Python widget. Replies reach every view, so requests carry a tag. */
export class Kernel {
  onChanged = () => {};
  /** How many changes this view has sent. */
  changes = 0;
  private readonly view = Math.random().toString(36).slice(2);
  private readonly pending = new Map<string, Pending>();
  private sent = 0;

  constructor(private readonly model: AnyModel) {
    model.on("msg:custom", this.receive);
    model.on("comm_live_update", this.probe);
  }

  /** Run a command that only reads. */
  ask<T>(name: string, args: object = {}): Promise<T> {
    return this.request(name, args, false);
  }

  /** Run a command that changes something; every view then syncs. */
  tell<T = null>(name: string, args: object = {}): Promise<T> {
    this.changes++;
    return this.request(name, args, true);
  }

  close(): void {
    this.model.off("msg:custom", this.receive);
    this.model.off("comm_live_update", this.probe);
  }

  private request<T>(name: string, args: object, changes: boolean): Promise<T> {
    const tag = `${this.view}-${this.sent++}`;
    const data = encode({ name, args });
    return new Promise<T>((resolve, reject) => {
      this.pending.set(tag, { chunks: [], resolve, reject });
      for (let start = 0; start < data.length; start += CHUNK_BYTES) {
        const end = start + CHUNK_BYTES;
        const content = { tag, changes, last: end >= data.length };
        try {
          this.model.send(content, undefined, [data.slice(start, end).buffer]);
        } catch {
          for (const request of this.pending.values()) request.reject(new KernelGone());
          return this.pending.clear();
        }
      }
    });
  }

  /** JupyterLab has lost or regained the kernel. Only sending tells which, and if it is for good. */
  private readonly probe = (): void => {
    this.ask("ping").then(this.onChanged, this.onChanged);
  };

  private readonly receive = (
    content: { changed?: true; tag: string; last: boolean },
    [buffer]: ArrayBufferView[] = [],
  ): void => {
    if (content.changed) this.onChanged();
    const request = this.pending.get(content.tag);
    if (!request || !buffer) return;
    request.chunks.push(bytesOf(buffer));
    if (!content.last) return;
    this.pending.delete(content.tag);
    const reply = decode(request.chunks) as { result?: unknown; error?: string };
    if (reply.error === undefined) request.resolve(reply.result);
    else request.reject(new Error(reply.error));
  };
}

/** Wraps a request so that one is in flight and only the newest of the others waits its turn. */
export function newestOnly<A extends unknown[]>(
  run: (...args: A) => Promise<unknown>,
): (...args: A) => void {
  let running = false;
  let waiting: A | null = null;
  const call = (...args: A): void => {
    waiting = running ? args : null;
    if (running) return;
    running = true;
    void run(...args).finally(() => {
      running = false;
      if (waiting) call(...waiting);
    });
  };
  return call;
}
