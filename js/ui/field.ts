import type { Shell } from "./shell";

/**
 * Ties a text field to a value in the kernel, and returns the function that shows that value.
 *
 * What is typed stays until `send` succeeds, which it shows by a result other than undefined, or
 * until Escape. It is sent on Enter, on leaving the field, and by `shell.commit`.
 */
export function tie<Sections extends object>(
  shell: Shell<Sections>,
  input: HTMLInputElement,
  saved: () => string,
  send: () => Promise<unknown>,
): () => void {
  let typed = false;
  const show = () => {
    if (!typed) input.value = saved();
  };
  const mark = (isTyped: boolean, invalid: boolean) => {
    typed = isTyped;
    input.ariaInvalid = String(invalid);
    show();
  };
  const commit = async () => {
    if (!typed || input.disabled) return true;
    const text = input.value;
    const taken = (await send()) !== undefined;
    if (input.value === text) mark(!taken, !taken);
    return taken;
  };
  input.addEventListener("input", () => mark(true, false));
  input.addEventListener("change", commit);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !typed) return;
    mark(false, false);
    shell.notice.dismiss();
  });
  shell.drafts.push({ input, commit });
  show();
  return show;
}

/** The number in a field: null if it is empty, and text if it is no number. */
export const numberIn = (input: HTMLInputElement) =>
  input.validity.badInput ? "text" : input.value ? input.valueAsNumber : null;
