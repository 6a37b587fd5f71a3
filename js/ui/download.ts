import { h } from "./dom";

export type Bytes = Uint8Array<ArrayBuffer>;

/** Hand the browser a file to save. */
export function download(name: string, type: string, bytes: Bytes | null | undefined): void {
  if (!bytes) return;
  const href = URL.createObjectURL(new Blob([bytes], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
