import { button } from "../ui/controls";
import { fill, h } from "../ui/dom";
import { progressBar } from "../ui/progress";
import type { RuleShell } from "./sections";

const PACES = new Map<number | null, string>([
  [1, "1 generation/s"],
  [5, "5 generations/s"],
  [25, "25 generations/s"],
  [null, "Full speed"],
]);

function pace(shell: RuleShell): HTMLElement {
  const select = h("select", {
    title: "How fast generations pass. The rules do not depend on it.",
    onchange: () => shell.act("set_pace", { pace: JSON.parse(select.value) }),
  });
  shell.store.watch(["form"], () => {
    const present = shell.store.state.form?.pace ?? null;
    fill(
      select,
      [...new Set([...PACES.keys(), present])].map((value) =>
        h(
          "option",
          { value: String(value), selected: value === present },
          PACES.get(value) ?? `${value} generations/s`,
        ),
      ),
    );
  });
  return h("label", { class: "idml-row" }, "Pace", select);
}

/** Run, Pause, Step, Stop and Continue, the pace, and the button that unfolds `settings`. */
export function transport(shell: RuleShell, settings: HTMLElement): HTMLElement {
  const state = () => shell.store.state.controls?.state;
  const search = (label: string, name: string, title: string) =>
    button(label, async () => (await shell.commit()) && shell.act(name), { title });
  const run = search("Run", "run", "Start a new search");
  run.className = "idml-primary";
  const pause = button("Pause", () => shell.act(state() === "paused" ? "resume" : "pause"));
  const step = button("Step", () => shell.act("step"), {
    title: "Take one generation while paused",
    "data-repeats": true,
  });
  const stop = button("Stop", () => shell.act(state() === "stopping" ? "stop" : "end"), {
    title: "End the search and confirm the rules found so far",
  });
  const more = search("Continue", "resume", "Search on from the present nests");
  const stale = h("span", { class: "idml-warning" }, "Changed since these rules were found.");
  const unfold = button(
    "Settings",
    () => {
      settings.hidden = !settings.hidden;
      for (const name of ["aria-expanded", "aria-pressed"]) {
        unfold.setAttribute(name, String(!settings.hidden));
      }
    },
    { "aria-expanded": false },
  );
  settings.addEventListener("refused", () => settings.hidden && unfold.click());
  const progress = progressBar(shell);

  shell.store.watch(["controls"], () => {
    const controls = shell.store.state.controls;
    const focused = [run, pause, step, stop, more].find((control) => control.matches(":focus"));
    run.disabled = state() !== "idle";
    pause.disabled = state() === "idle" || state() === "stopping" || Boolean(controls?.steering);
    pause.textContent = state() === "paused" ? "Resume" : "Pause";
    step.disabled = state() !== "paused";
    stop.disabled = state() === "idle";
    stop.textContent = state() === "stopping" ? "Abandon" : "Stop";
    more.disabled = !controls?.continuable;
    stale.hidden = !controls?.stale;
    progress.style.visibility = state() === "paused" ? "hidden" : "";
    if (focused?.disabled) (run.disabled ? stop : run).focus({ preventScroll: true });
  });
  return h(
    "div",
    { class: "idml-toolbar idml-transport" },
    [run, pause, step, stop, more],
    h("span", { class: "idml-grow idml-row" }, progress, stale),
    pace(shell),
    unfold,
  );
}
