/** Building elements. Strings always become text nodes, so a user's text is never read as HTML. */

export type Child = Node | string | false | null | undefined | Child[];
type Attribute = string | number | boolean | null | undefined;
export type Attributes = {
  [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => void;
} & Record<string, Attribute | ((event: never) => void)>;

const FOCUSABLE = new Set(["a", "button", "input", "select", "summary", "textarea"]);

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice(2), value as EventListener);
    } else if (name.startsWith("aria-") && typeof value === "boolean") {
      element.setAttribute(name, String(value));
    } else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  // Without this on the focused element itself, JupyterLab takes keys as notebook commands.
  if (FOCUSABLE.has(tag) || "tabindex" in attributes) element.dataset.lmSuppressShortcuts = "true";
  if (element instanceof HTMLInputElement) commitOnEnter(element);
  fill(element, ...children);
  return element;
}

/** JupyterLab cancels the input event that makes Enter fire `change`; leaving the field fires it. */
function commitOnEnter(input: HTMLInputElement): void {
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !input.matches(":focus")) return;
    input.blur();
    input.focus({ preventScroll: true });
  });
}

/**
 * Replace an element's children. Keyboard focus returns to the child with the same `data-key`, and
 * so does text that is being typed.
 */
export function fill(element: HTMLElement, ...children: Child[]): void {
  const focused = (element.getRootNode() as Document).activeElement;
  const key = focused && element.contains(focused) && (focused as HTMLElement).dataset.key;
  element.replaceChildren(...nodes(children));
  if (!key) return;
  const heir = element.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`);
  heir?.focus({ preventScroll: true });
  if (isText(focused) && isText(heir)) {
    heir.value = focused.value;
    heir.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
}

const isText = (node: Node | null): node is HTMLInputElement =>
  node instanceof HTMLInputElement && node.type === "text";

function nodes(child: Child): (Node | string)[] {
  if (Array.isArray(child)) return child.flatMap(nodes);
  return child ? [child] : [];
}

export const count = (n: number) => n.toLocaleString("en-US");
export const percent = (share: number) => `${Math.round(share * 100)}%`;
export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
