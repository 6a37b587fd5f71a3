import { h } from "../ui/dom";
import { Tabs } from "../ui/tabs";
import { curves, forest, scatter } from "./charts";
import { detail } from "./detail";
import { filters } from "./filters";
import { flights } from "./flights";
import type { RuleShell, Tab } from "./sections";
import { shortlist } from "./shortlist";
import { RuleTable } from "./table";

const findings = (content: HTMLElement) => h("div", { class: "idml-findings" }, content);

/** The tabs. They follow the search, to All rules and then to the short list, unless she is using another. */
export function results(shell: RuleShell): HTMLElement {
  const { store } = shell;
  const chosen = detail(shell);
  const besideChosen: Partial<Record<Tab, HTMLElement>> = {
    "Short list": findings(shortlist(shell)),
    "All rules": findings(new RuleTable(shell).element),
    "Forest plot": findings(forest(shell)),
  };
  const plots = h("div", { class: "idml-plots" }, curves(shell), scatter(shell));
  const tabs = new Tabs<Tab>(
    {
      "Short list": h("div", {}, besideChosen["Short list"]),
      "All rules": h("div", {}, plots, filters(shell), besideChosen["All rules"]),
      "Forest plot": h("div", {}, besideChosen["Forest plot"]),
      Flights: h("div", {}, flights(shell)),
    },
    (tab) => store.set({ tab }),
  );
  let follows = true;
  const settle = () => {
    follows = store.state.tab === "Short list";
  };
  for (const event of ["click", "input", "keyup"]) tabs.element.addEventListener(event, settle);
  store.watch(["result", "shortlist"], () => {
    const { result, shortlist: list, tab: present } = store.state;
    const tab = result?.live || list?.rows.length === 0 ? "All rules" : "Short list";
    if (follows && tab !== present) store.set({ tab });
  });
  store.watch(["tab"], () => {
    const tab = store.state.tab ?? "Short list";
    tabs.show(tab);
    besideChosen[tab]?.append(chosen);
  });
  tabs.element.classList.add("idml-rule-tabs");
  return tabs.element;
}
