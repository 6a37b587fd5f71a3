/** What the views of the Results tab share. */

import { KernelGone, newestOnly } from "../../bridge/kernel";
import { type Child, fill, h } from "../../ui/dom";
import type { App } from "../state";

/** What the analyst has asked for, and the kernel has accepted. The report has the same. */
export interface Asked {
  also: string[];
  outcome: string;
  time: string | null;
  course: string;
}

export interface Choices {
  outcomes: string[];
  outcome: string;
  times: string[];
  codes: [name: string, label: string][];
  course: string;
}

export interface View {
  element: HTMLElement;
  /** Called once for each set of patients. */
  offer?(choices: Choices): void;
  /** Called when it is on show and the cohorts have changed. */
  refresh?(): void;
}

/** A text field with suggestions. */
export function suggesting(label: string, placeholder: string, onchange: () => void) {
  const id = `idml-${Math.random().toString(36).slice(2)}`;
  const list = h("datalist", { id });
  const attributes = { type: "text", class: "idml-grow", list: id, placeholder, onchange };
  const input = h("input", { ...attributes, "aria-label": label });
  const suggest = (options: [value: string, label?: string][]) =>
    fill(
      list,
      options.map(([value, text]) => h("option", { value }, text !== value && text)),
    );
  return { input, suggest, elements: [input, list] };
}

/**
 * Asks the kernel for a result while `body` is dimmed. A refusal is said beside the field that
 * caused it, and the last result stays.
 */
export function asking<Args extends object, Result>(
  app: App,
  command: string,
  body: HTMLElement,
  show: (result: Result, args: Args) => void,
) {
  const problem = h("p", { class: "idml-caution", role: "alert", hidden: true });
  const ask = newestOnly(async (args: Args) => {
    body.ariaBusy = "true";
    try {
      show(await app.kernel.ask<Result>(command, args), args);
      problem.hidden = true;
    } catch (error) {
      problem.hidden = error instanceof KernelGone;
      problem.textContent = (error as Error).message;
    }
    body.ariaBusy = "false";
  });
  return { ask, problem };
}

/** The call that gives the same in Python. */
export const inPython = (method: string, ...args: (string | false | null)[]): Child =>
  h("code", {}, `model.${method}(${args.filter(Boolean).join(", ")})`);
