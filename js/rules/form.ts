import { button, hint, iconButton } from "../ui/controls";
import { type Child, fill, h } from "../ui/dom";
import { numberIn, tie } from "../ui/field";
import { picker } from "./picker";
import type { NumberSetting, PatternName, RuleShell } from "./sections";

const field = (label: string, control: Child, explanation: HTMLElement) =>
  h("div", { class: "idml-field" }, h("h4", {}, label), control, explanation);

/** A fieldset that is locked while a search runs. */
function group(shell: RuleShell, kind: string, ...fields: Child[]): HTMLFieldSetElement {
  const element = h("fieldset", { class: `idml-form ${kind}` }, fields);
  shell.store.watch(["controls"], () => {
    element.disabled = shell.store.state.controls?.state !== "idle";
  });
  return element;
}

function patternField(shell: RuleShell, name: PatternName, label: string, empty: string, why = "") {
  const explanation = hint(why);
  shell.store.watch(["form"], () => {
    const said = shell.store.state.form?.hints[name];
    if (!said) return;
    explanation.textContent = said.text;
    explanation.classList.toggle("idml-warning", said.warn);
  });
  return field(label, picker(shell, name, label, empty), explanation);
}

/** The picker, with age and sex a click away while it is empty. */
function adjustField(shell: RuleShell): HTMLElement {
  const explanation = hint();
  shell.store.watch(["choices", "form"], () => {
    const { choices, form } = shell.store.state;
    const value = choices?.age_and_sex ?? [];
    const offer = button(
      `Adjust for ${value.join(" and ")}`,
      () => shell.act("configure", { name: "adjust", value }),
      { class: "idml-offer" },
    );
    const isOffered = value.length && !form?.patterns.adjust.length;
    fill(explanation, isOffered ? offer : "Rules must hold among records alike in these.");
  });
  return field("Adjust for", picker(shell, "adjust", "Adjust for", "nothing"), explanation);
}

/** What kind of rule to look for. */
function kindField(shell: RuleShell): HTMLElement {
  const set = (name: string, value: unknown) => shell.act("configure", { name, value });
  const direction = h(
    "select",
    { "aria-label": "Direction", onchange: () => set("direction", direction.value) },
    h("option", { value: "higher" }, "a higher risk"),
    h("option", { value: "lower" }, "a lower risk"),
  );
  const tick = (name: "ranges" | "absent", label: string, title: string) => {
    const box = h("input", { type: "checkbox", onchange: () => set(name, box.checked) });
    shell.store.watch(["form"], () => {
      box.checked = Boolean(shell.store.state.form?.[name]);
    });
    return h("label", { class: "idml-row", title }, box, label);
  };
  shell.store.watch(["form"], () => {
    direction.value = shell.store.state.form?.direction ?? "higher";
  });
  return field(
    "Look for",
    direction,
    hint(
      tick("ranges", "Ranges", "Conditions such as AGE>=60 or AGE=40-69"),
      tick("absent", "Absent codes", "Conditions such as DX!=401.9"),
    ),
  );
}

function fitnessField(shell: RuleShell): HTMLElement {
  const explanation = hint();
  const select = h("select", {
    "aria-label": "Fitness",
    onchange: () => shell.act("configure", { name: "fitness", value: select.value }),
  });
  shell.store.watch(["choices", "form"], () => {
    const { choices, form } = shell.store.state;
    const fitnesses = choices?.fitnesses ?? [];
    const present = fitnesses.find(({ name }) => name === form?.fitness);
    fill(
      select,
      !present && h("option", { selected: true, disabled: true }, "Your function"),
      fitnesses.map(({ name, label }) =>
        h("option", { value: name, selected: name === present?.name }, label),
      ),
    );
    explanation.textContent = present?.explanation ?? "The function given in Python.";
  });
  return field("Fitness", select, explanation);
}

function numberField(shell: RuleShell, setting: NumberSetting): HTMLElement {
  const { name, label, low, high, whole, optional } = setting;
  const input = h("input", {
    type: "number",
    "aria-label": label,
    title: `In Python: ${name}`,
    min: low,
    max: high,
    step: whole ? 1 : "any",
    placeholder: optional && "none",
  });
  const element = field(label, input, hint(setting.explanation));
  const saved = () => String(shell.store.state.form?.numbers[name] ?? "");
  const send = () => shell.act("configure", { name, value: numberIn(input) });
  const show = tie(shell, input, saved, send);
  const update = () => {
    show();
    const weight = name === "beta" || name === "gamma";
    input.disabled = weight && shell.store.state.form?.fitness !== "support_confidence";
  };
  shell.store.watch(["form"], update);
  update();
  return element;
}

/** The question: which records, what to predict, what to allow for, and which kind of rule. */
export const question = (shell: RuleShell) =>
  group(
    shell,
    "idml-question",
    patternField(shell, "where", "Records where", "search a code or a word"),
    patternField(shell, "consequent", "Consequent", "any item"),
    adjustField(shell),
    kindField(shell),
  );

/** Says so when the form is as she left it before running the cell again, and not as the cell has it. */
export function asLeft(shell: RuleShell): HTMLElement {
  const element: HTMLElement = h(
    "div",
    { class: "idml-notice idml-note", role: "note", hidden: true },
    h("span", {}, "The form is as you left it, which differs from this cell."),
    button("Use the cell's settings", () => shell.act("reset_form")),
    iconButton("close", "Dismiss", () => element.toggleAttribute("hidden", true)),
  );
  shell.store.watch(["as_left"], () => {
    element.hidden = !shell.store.state.as_left;
  });
  return group(shell, "idml-as-left", element);
}

/** Every other setting of the miner. */
export function settings(shell: RuleShell): HTMLElement {
  const wide = [
    patternField(
      shell,
      "require",
      "Require",
      "nothing",
      "Each rule has these among its conditions.",
    ),
    patternField(shell, "exclude", "Exclude", "nothing", "Items or fields that no rule may use."),
    fitnessField(shell),
  ];
  const element = group(shell, "idml-settings", wide);
  shell.store.watch(["choices"], () => {
    const numbers = shell.store.state.choices?.numbers ?? [];
    element.append(...numbers.map((setting) => numberField(shell, setting)));
  });
  element.hidden = true;
  return element;
}
