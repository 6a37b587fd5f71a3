import { newestOnly } from "../../bridge/kernel";
import { link } from "../../ui/conflicts";
import { button, hint, swatch } from "../../ui/controls";
import { type Child, fill, h } from "../../ui/dom";
import { shownRows, whenOpen } from "../actions";
import type { App, Rows } from "../state";
import { heading, type Patient, timeline } from "./timeline";

/** The patients whose answer would teach most, one at a time, with a key for each answer. */
export function reviewPanel(app: App): HTMLElement {
  const { state } = app.store;
  const element = h("div", { tabindex: 0 });
  const skipped = new Set<number>();
  let queue: number[] = [];
  let answers: Record<string, () => void> = {};

  const next = async (): Promise<number | null> => {
    const open = (row: number) =>
      !skipped.has(row) && !state.groups?.list.some(({ rows }) => rows.includes(row));
    queue = queue.filter(open);
    if (!queue.length) {
      const among = shownRows(app, (row) => !skipped.has(row));
      queue = among.length ? [...((await app.read<Rows>("suggest", { among })) ?? [])] : [];
    }
    return queue[0] ?? null;
  };

  const refresh = newestOnly(async () => {
    const row = await next();
    const patient = row === null ? undefined : await app.read<Patient>("patient", { row });
    app.store.set({ reviewing: row });
    answers = {};
    if (row === null || !patient) return fill(element, hint("Nobody is left to review."));

    const answer = (key: string, label: Child, run: () => void) => {
      answers[key] = run;
      const more = { "aria-keyshortcuts": key, "data-key": key };
      return button([key.length === 1 && h("kbd", {}, key.toUpperCase()), label], run, more);
    };
    const assign = (group: string | null) => () => {
      answers = {}; // a second key press must not answer for the same patient
      void link(app, "must_link", { rows: Int32Array.of(row), group }).then(refresh);
    };
    const skip = () => {
      skipped.add(row);
      refresh();
    };
    fill(
      element,
      hint("Your answer for this patient would teach the most. Where do they belong?"),
      h(
        "div",
        { class: "idml-row idml-wrap idml-answers" },
        state.groups?.list.map(({ name, colour }, index) => {
          const label = [swatch(colour), h("span", { class: "idml-clip" }, name)];
          return answer(String(index + 1), label, assign(name));
        }),
        answer("n", "New group", assign(null)),
        answer("s", "Skip", skip),
      ),
      heading(app, row, patient),
      timeline(app, row, patient),
    );
  });

  // On the whole widget, so that the keys work straight after a click on the tab.
  app.root.addEventListener("keydown", (event) => {
    const typing = (event.target as HTMLElement).matches("input, select");
    const chord = event.ctrlKey || event.metaKey || event.altKey;
    if (state.tab === "Review" && !typing && !chord) answers[event.key.toLowerCase()]?.();
  });
  app.store.watch(["cohorts", "filter"], () => {
    queue = [];
  });
  whenOpen(app, "Review", ["cohorts", "filter", "groups"], refresh);
  return element;
}
