import { link } from "../../ui/conflicts";
import { button, hint, swatch } from "../../ui/controls";
import { type Child, fill, h, percent } from "../../ui/dom";
import { shownRows, whenOpen } from "../actions";
import type { App } from "../state";
import { auditOffer, auditResults } from "./audit";
import { type Journey, journey } from "./journey";
import { type Patient, timeline } from "./timeline";

interface Card {
  row: number;
  id: string;
  /** The likeliest cohorts; none in an audit. */
  cohorts: { name: string; chance: number; for: string[]; against: string[] }[];
  journey: Journey;
}

/** One patient at a time, with a key for each answer: to teach the cohorts, or to audit them. */
export function reviewPanel(app: App): HTMLElement {
  const { state } = app.store;
  const [title, body] = [
    h("h3", { class: "idml-grow idml-clip" }),
    h("div", { class: "idml-stack" }),
  ];
  const skipped = { teaching: new Set<number>(), auditing: new Set<number>() };
  let keys: Record<string, () => unknown> = {};
  /** Answers and new cards take turns, so that each key press meets the card after the last. */
  let turn: Promise<unknown> = Promise.resolve();
  let refusals = 0;
  const inTurn = (run: () => Promise<unknown>) => {
    turn = turn.then(run).catch(app.fail);
    return turn;
  };

  const nextCard = () => {
    if (!state.auditing) {
      const among = shownRows(app, (row) => !skipped.teaching.has(row));
      return app.read<Card | null>("next_to_review", { among, showing: state.reviewing ?? null });
    }
    if (!state.audit?.current) return null;
    return app.read<Card | null>("next_to_audit", { skipped: [...skipped.auditing] });
  };

  const load = async () => {
    const { auditing } = state;
    const card = await nextCard();
    if (card === undefined) return; // the error is on show
    const { audit } = state;
    keys = {};
    // In an audit, the patient's place on the map would give the cohort away.
    app.store.set({ reviewing: auditing ? null : (card?.row ?? null) });
    const done = auditing && audit && card && ` ${audit.size - audit.open + 1} of ${audit.size}`;
    fill(title, card && `Patient ${card.id}`, done && h("small", {}, done));
    if (card)
      fill(body, answers(card.row), evidence(app, card), journey(card.journey), visits(app, card));
    else if (!auditing) fill(body, hint("Nobody is left to review."));
    else fill(body, audit && audit.open < audit.size ? auditResults(app, audit) : auditOffer(app));
  };
  let stale = false;
  const loadIfStale = async () => {
    if (!stale) return;
    stale = false;
    await load();
  };
  const refresh = () => {
    stale = true;
    void inTurn(loadIfStale);
  };

  const press = (key: string) => {
    const before = refusals;
    return inTurn(async () => {
      // After a question or an error the same patient stays, and the key was meant for the next.
      const answer = Object.hasOwn(keys, key) && before === refusals && keys[key];
      if (!answer) return;
      if ((await answer()) === undefined) refusals++;
      stale = true;
      await loadIfStale();
    });
  };

  const answers = (row: number): Child => {
    const { auditing } = state;
    const choice = (key: string, label: Child, run: () => unknown) => {
      keys[key] = run;
      const more = { "aria-keyshortcuts": key, "data-key": key };
      const shown = [key.length === 1 && h("kbd", {}, key.toUpperCase()), label];
      return button(shown, () => press(key), more);
    };
    const give = (name: string | null, fresh = false) =>
      auditing
        ? app.act("audit_answer", { row, cohort: name })
        : link(app, "answer", { row, group: name, new: fresh });
    const names =
      (auditing ? state.audit?.names : state.groups?.list.map(({ name }) => name)) ?? [];
    return h(
      "div",
      { class: "idml-row idml-wrap idml-answers" },
      names.map((name, index) => choice(String(index + 1), named(app, name), () => give(name))),
      names.length > 0 && choice("0", "None of these", () => give(null)),
      !auditing && choice("n", "New group", () => give(null, true)),
      choice("s", "Skip", () => skipped[auditing ? "auditing" : "teaching"].add(row)),
    );
  };

  const modes = [false, true].map((auditing) => {
    const title = auditing
      ? "Measure how good the cohorts are"
      : "The cohorts learn from each answer";
    const mode = button(auditing ? "Audit" : "Teach", () => app.store.set({ auditing }), { title });
    app.store.watch(["auditing", "tab"], () =>
      mode.setAttribute("aria-pressed", String(Boolean(state.auditing) === auditing)),
    );
    return mode;
  });

  // On the whole widget, so that the keys work straight after a click on the tab.
  app.root.addEventListener("keydown", (event) => {
    const typing = (event.target as HTMLElement).matches("input:read-write, select");
    const chord = event.ctrlKey || event.metaKey || event.altKey;
    if (state.tab !== "Review" || typing || chord || event.repeat) return;
    void press(event.key.toLowerCase());
  });
  whenOpen(app, "Review", ["cohorts", "filter", "groups", "audit", "auditing"], refresh);
  const top = h("div", { class: "idml-row" }, title, h("div", { class: "idml-modes" }, modes));
  return h("div", { tabindex: 0 }, top, body);
}

function named(app: App, name: string): Child {
  const { groups, cohorts } = app.store.state;
  const known = [...(groups?.list ?? []), ...(cohorts?.list ?? [])].find((c) => c.name === name);
  return [known && swatch(known.colour), h("span", { class: "idml-clip" }, name)];
}

function evidence(app: App, { cohorts }: Card): Child {
  const list = (label: string, lines: string[]) =>
    h(
      "ul",
      { "aria-label": label },
      lines.map((line) => h("li", { class: "idml-clip", title: line }, line)),
    );
  return cohorts.map((cohort) =>
    h(
      "div",
      { class: "idml-card", role: "group", "aria-label": `Evidence on ${cohort.name}` },
      h(
        "h4",
        { class: "idml-row" },
        named(app, cohort.name),
        h("small", {}, `chance ${percent(cohort.chance)}`),
      ),
      !cohort.for.length &&
        !cohort.against.length &&
        hint("No single code or value speaks for or against it."),
      h(
        "div",
        { class: "idml-evidence" },
        list("For", cohort.for),
        list("Against", cohort.against),
      ),
    ),
  );
}

/** The whole record, fetched when it is opened. It leaves out the reference labels. */
function visits(app: App, { row }: Card): HTMLElement {
  const inside = h("div", { class: "idml-stack" });
  const ontoggle = async () => {
    const patient = await app.read<Patient>("patient", { row });
    fill(inside, patient && timeline(app, row, patient, false));
  };
  return h(
    "details",
    { ontoggle },
    h("summary", { class: "idml-hint" }, "All visits and attributes"),
    inside,
  );
}
