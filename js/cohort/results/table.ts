import { button, hint, iconButton, swatch } from "../../ui/controls";
import { fill, h } from "../../ui/dom";
import { type Bytes, download } from "../../ui/download";
import type { App } from "../state";
import { type Asked, asking, inPython, suggesting, type View } from "./parts";

interface Table {
  cohorts: [name: string, colour: string][];
  lines: [label: string, level: string, cells: string[], smd: string, tints: string[]][];
  note: string;
}

/** Table 1, with any rows that the analyst adds. */
export function tableView(app: App, asked: Asked): View {
  const table = h("table", { class: "idml-table-one", "aria-label": "Table 1" });
  const [added, note] = [h("div", { class: "idml-row idml-wrap" }), hint()];
  const body = h("div", { class: "idml-stack idml-scrolls" }, table);
  const show = ({ cohorts, lines, note: text }: Table, { also }: Pick<Asked, "also">) => {
    const isNew = also.length > asked.also.length;
    if (isNew) field.input.value = "";
    asked.also = also;
    fill(table, head(cohorts), h("tbody", {}, lines.map(line)));
    fill(added, also.map(chip));
    added.hidden = !also.length;
    fill(note, text, " ", inPython("table_one", also.length > 0 && `also=${JSON.stringify(also)}`));
    if (isNew) body.scrollTop = body.scrollHeight;
  };
  const { ask, problem } = asking(app, "table_one", body, show);
  const chip = (row: string) =>
    h(
      "span",
      { class: "idml-apart" },
      h("span", { class: "idml-clip", title: row }, row),
      iconButton("close", `Remove ${row}`, () =>
        ask({ also: asked.also.filter((r) => r !== row) }),
      ),
    );
  const example = "Add a row: a code, a measurement such as max(Lactate), or age>=65";
  const field = suggesting("Add a row", example, () => {
    const row = field.input.value.trim();
    ask({ also: row ? [...new Set([...asked.also, row])] : asked.also });
  });
  const csv = button("Download CSV", async () =>
    download(
      "table-1.csv",
      "text/csv",
      await app.read<Bytes>("table_one_csv", { also: asked.also }),
    ),
  );
  const controls = h("div", { class: "idml-row" }, field.elements, csv);
  return {
    element: h("div", { class: "idml-stack" }, controls, problem, added, body, note),
    offer: ({ codes }) => field.suggest(codes),
    refresh: () => ask({ also: asked.also }),
  };
}

function head(cohorts: Table["cohorts"]): HTMLElement {
  const names = cohorts.map(([name, colour]) => h("th", {}, swatch(colour), " ", name));
  return h("thead", {}, h("tr", {}, h("th"), h("th", {}, "All"), names, h("th", {}, "SMD")));
}

function line([label, level, cells, smd, tints]: Table["lines"][number]): HTMLElement {
  const tinted = cells.map((cell, index) => {
    const tint = tints[index - 1];
    return h("td", { style: tint && `background: ${tint}` }, cell);
  });
  const name = h("th", { scope: "row", class: level && "idml-level" }, level || label);
  return h("tr", {}, name, tinted, h("td", {}, smd));
}
