import { button, iconButton } from "../ui/controls";
import { fill, h } from "../ui/dom";
import type { Item, RuleShell } from "./sections";

/** The two ways to leave a condition out. The rules are then searched again without it. */
export function leaveOut(shell: RuleShell, { name, subject }: Item): HTMLElement {
  const way = (label: string, because: string, said: string) => {
    const onclick = (event: MouseEvent) => {
      event.stopPropagation();
      // The second click of a double one could land on a rule of the new list.
      if (event.detail < 2) void shell.act("leave_out", { patterns: [subject], because });
    };
    const title = `Search again without ${subject}`;
    return button(label, () => {}, { onclick, title, "aria-label": `${name}: ${said}` });
  };
  return h(
    "span",
    { class: "idml-steer" },
    way("Follows from the outcome", "follows", "this follows from the outcome"),
    way("I know this", "known", "I know this"),
  );
}

/** What has been left out and why, the way back, and the offer to leave out what comes later. */
export function leftOut(shell: RuleShell): HTMLElement {
  const element = h("div", { class: "idml-row idml-wrap idml-left-out" });
  shell.store.watch(["left_out", "controls"], () => {
    const { left_out: { chips = [], later = [] } = {}, controls } = shell.store.state;
    const putBack = (patterns: string[]) => shell.act("put_back", { patterns });
    const last = chips.at(-1);
    element.hidden = !chips.length && !later.length;
    fill(
      element,
      last && h("h4", {}, "Left out"),
      chips.map(({ patterns, labels, why }) => {
        const more = patterns.length - 2;
        const text =
          more > 0 ? `${patterns.slice(0, 2).join(", ")} and ${more} more` : labels.join(", ");
        return h(
          "span",
          { class: "idml-chip", title: labels.join("\n") },
          h("span", { class: "idml-clip" }, text),
          h("span", { class: "idml-hint" }, why),
          iconButton("close", `Put back ${text}`, () => putBack(patterns)),
        );
      }),
      last && button("Undo", () => putBack(last.patterns), { class: "idml-quiet" }),
      !last &&
        h(
          "span",
          { class: "idml-hint" },
          "Procedures, the length of stay and marks of dying may follow from the outcome.",
        ),
      later.length > 0 &&
        button(
          "Leave out what comes after admission",
          () => shell.act("leave_out", { patterns: later, because: "later" }),
          { title: later.join(", ") },
        ),
    );
    const locked = controls?.state !== "idle" && !controls?.steering;
    for (const control of element.querySelectorAll("button")) control.disabled = locked;
    shell.root.classList.toggle("idml-searching", locked);
  });
  return element;
}
