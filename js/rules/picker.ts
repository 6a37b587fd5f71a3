import { newestOnly } from "../bridge/kernel";
import { button, iconButton } from "../ui/controls";
import { count, fill, h } from "../ui/dom";
import { members } from "./members";
import type { PatternName, RuleShell } from "./sections";

interface Suggestion {
  pattern: string;
  title: string;
  count: number | null;
}

/** A box of chosen patterns that suggests items by code or title, as an ARIA combobox. */
export function picker(shell: RuleShell, name: PatternName, label: string, placeholder: string) {
  const id = `idml-${Math.random().toString(36).slice(2)}`;
  const chips = h("span", { class: "idml-chips" });
  const list = h("ul", { id, role: "listbox", "aria-label": label, hidden: true });
  const input = h("input", {
    role: "combobox",
    "aria-label": label,
    "aria-controls": id,
    "aria-autocomplete": "list",
    "aria-expanded": false,
    autocomplete: "off",
    spellcheck: "false",
  });
  let suggestions: Suggestion[] = [];
  let suggestedFor = "";
  let active = -1;

  const patterns = () => shell.store.state.form?.patterns[name] ?? [];
  const send = (value: string[]) =>
    name === "where"
      ? shell.act("filter", { patterns: value })
      : shell.act("configure", { name, value });
  const remove = (pattern?: string) => send(patterns().filter((other) => other !== pattern));

  const included = members(shell, (old, next) =>
    send(patterns().map((pattern) => (pattern === old ? next : pattern))),
  );

  function open(shown: boolean): void {
    list.hidden = !shown;
    if (shown) included.close();
    input.setAttribute("aria-expanded", String(shown));
  }

  function dismiss(): void {
    open(false);
    active = -1;
  }

  async function add(pattern: string): Promise<boolean> {
    const typed = input.value;
    input.value = "";
    dismiss();
    const kept = name === "consequent" ? [] : patterns().filter((other) => other !== pattern);
    const taken = (await send([...kept, pattern])) !== undefined;
    if (!taken) input.value ||= typed;
    input.ariaInvalid = String(!taken && Boolean(typed));
    return taken;
  }

  function highlight(index: number): void {
    active = index;
    for (const [at, option] of [...list.children].entries()) {
      option.setAttribute("aria-selected", String(at === index));
      if (at === index) option.scrollIntoView({ block: "nearest" });
    }
    input.setAttribute("aria-activedescendant", index < 0 ? "" : `${id}-${index}`);
  }

  async function fetchSuggestions(): Promise<void> {
    const text = input.value;
    const found = await shell.read<Suggestion[]>("suggest", { name, text });
    if (text !== input.value) return;
    suggestions = found ?? [];
    suggestedFor = text;
    const options = suggestions.map((suggestion, index) =>
      h(
        "li",
        {
          id: `${id}-${index}`,
          role: "option",
          title: suggestion.title,
          onclick: () => add(suggestion.pattern),
        },
        h("b", { class: "idml-clip" }, suggestion.pattern),
        h("span", { class: "idml-grow idml-hint" }, suggestion.title),
        suggestion.count !== null && h("span", { class: "idml-hint" }, count(suggestion.count)),
      ),
    );
    fill(list, options.length ? options : h("li", { class: "idml-hint" }, "Nothing matches."));
    highlight(text && options.length ? 0 : -1);
    open(input.matches(":focus"));
  }
  const suggest = newestOnly(fetchSuggestions);

  async function accept(): Promise<boolean> {
    if (suggestedFor !== input.value) await fetchSuggestions();
    const text = input.value.trim();
    const picked = suggestions[active]?.pattern;
    return !(picked || text) || add(picked ?? text);
  }
  let accepting = Promise.resolve(true);
  const commit = async () => {
    await accepting;
    return !input.value.trim() || accept();
  };
  shell.drafts.push({ input, commit });

  input.addEventListener("input", () => {
    input.ariaInvalid = "false";
    suggest();
  });
  input.addEventListener("click", () => suggest());
  input.addEventListener("blur", () => open(false));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) suggest();
    else if (step) highlight(Math.min(Math.max(active + step, 0), suggestions.length - 1));
    else if (event.key === "Enter") accepting = accept();
    else if (event.key === "Escape") dismiss();
    else return;
    event.preventDefault();
  });
  // Keeps the focus in the input, whose loss would close the list before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());

  shell.store.watch(["form"], () => {
    input.placeholder = patterns().length ? "" : placeholder;
    fill(
      chips,
      patterns().map((pattern) =>
        chip(
          pattern,
          () => remove(pattern),
          () => included.open(pattern),
        ),
      ),
    );
  });
  return h("div", { class: "idml-picker" }, chips, input, list, included.element);
}

/** With `show`, its text is a button. */
export const chip = (text: string, remove: () => void, show?: () => void) =>
  h(
    "span",
    { class: "idml-chip", title: text },
    show
      ? button(h("span", { class: "idml-clip" }, text), show, {
          class: "idml-quiet idml-chip-text",
          title: `${text}: see what it includes`,
          "aria-label": `What ${text} includes`,
          "data-key": text,
        })
      : h("span", { class: "idml-clip" }, text),
    iconButton("close", `Remove ${text}`, remove),
  );
