import type { App } from "./state";

/** Tells the analyst that her earlier work was resumed or can be restored, with the other choice. */
export function offerEarlierStudy(app: App): void {
  app.store.watch(["earlier", "subject"], () => {
    const { earlier } = app.store.state;
    if (!earlier) return;
    if (earlier.resumed) {
      app.notice.say(`Your study is as you left it: ${earlier.summary}.`, [
        { label: "Start over", choose: () => void app.act("start_over") },
      ]);
    } else {
      app.notice.say(`This notebook has an earlier study of these patients: ${earlier.summary}.`, [
        { label: "Restore it", choose: () => void app.act("restore") },
      ]);
    }
  });
}
