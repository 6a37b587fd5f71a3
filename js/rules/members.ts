import { count, fill, h } from "../ui/dom";
import type { RuleShell } from "./sections";
import "./members.css";

interface Members {
  base: string;
  items: { name: string; title: string; count: number; ticked: boolean }[];
  note: string;
}

/** What a chip includes, with a tick box for each item. `replace` gives undefined if refused. */
export function members(
  shell: RuleShell,
  replace: (old: string, next: string) => Promise<unknown>,
) {
  const element = h("div", {
    class: "idml-members",
    role: "group",
    "aria-label": "Included items",
    tabindex: -1,
    hidden: true,
  });
  let pattern = "";
  let sending: Promise<unknown> = Promise.resolve();

  function close(): void {
    element.hidden = true;
  }

  function show({ base, items, note }: Members): void {
    const rows = items.map((item) => {
      const box = h("input", {
        type: "checkbox",
        checked: item.ticked,
        disabled: items.length < 2,
      });
      // One after another, since each change replaces the pattern that the last one made.
      box.addEventListener("change", () => {
        sending = sending.then(async () => {
          const out = items.filter((other) => !(other === item ? box.checked : other.ticked));
          const next = out.length
            ? `${base} except ${out.map(({ name }) => name).join("|")}`
            : base;
          if (out.length < items.length && (await replace(pattern, next)) !== undefined) {
            pattern = next;
            item.ticked = !out.includes(item);
          } else box.checked = item.ticked;
        });
      });
      return h(
        "label",
        { title: item.title },
        box,
        h("b", { class: "idml-clip" }, item.name),
        h("span", { class: "idml-grow idml-hint" }, item.title),
        h("span", { class: "idml-hint" }, count(item.count)),
      );
    });
    fill(element, rows, note && h("p", { class: "idml-hint" }, note));
    element.hidden = false;
    element.focus({ preventScroll: true });
  }

  async function open(asked: string): Promise<void> {
    const found = await shell.read<Members>("members", { pattern: asked });
    pattern = asked;
    if (found) show(found);
  }

  element.addEventListener("focusout", (event) => {
    if (!element.contains(event.relatedTarget as Node | null)) close();
  });
  element.addEventListener("keydown", (event) => {
    if (event.key === "Escape") element.parentElement?.querySelector("input")?.focus();
  });
  return { element, open, close };
}
