"""The format of a saved study. Every key is spelt here, so renaming a field changes no file."""

from typing import Any

from idml_widget import storage
from idml_widget.cohorts import learning
from idml_widget.cohorts.map.layout import Layout
from idml_widget.cohorts.saving.fingerprint import Fingerprint
from idml_widget.cohorts.study.feedback import Feedback
from idml_widget.cohorts.study.state import Outcome, Round, Step, Study
from idml_widget.data.journeys import Journeys

_KIND = "cohort study"


def save(path: storage.FilePath, study: Study, journeys: Journeys, n_cohorts: int | None) -> None:
    latest, patients = study.round, Fingerprint.of(journeys)

    def feedback(given: Feedback) -> dict[str, Any]:
        return {"groups": list(given.groups.items()), "cannot_links": given.apart}

    # Users' names are never keys of the JSON, where they could pass for one of the format's own.
    content = {
        "patients": {"ids": patients.ids, "journeys": patients.journeys},
        "settings": study.settings,
        "n_cohorts": n_cohorts,
        "resized": study.resized,
        "feedback": feedback(study.feedback),
        "names": study.names,
        "colours": list(study.colours.items()),
        "journal": [[step.method, step.arguments, step.ways] for step in study.journal],
        "round": {
            "learned": learning.to_state(latest.metric, latest.cohorts),
            "layout": latest.layout.to_state(),
            "feedback": None if latest.feedback is study.feedback else feedback(latest.feedback),
            "n_cohorts": latest.n_cohorts,
            "came_from": latest.came_from,
            "old_names": latest.old_names,
            "moved": latest.moved,
        },
        "history": [
            {"labels": o.labels, "linked": o.linked, "losses": o.losses, "summary": o.summary}
            for o in latest.history
        ],
    }
    storage.save(path, _KIND, content)


def load(path: storage.FilePath, journeys: Journeys, device: str) -> tuple[Study, int | None]:
    """The study, and the `n_cohorts` that its model had."""

    def feedback(saved: dict[str, Any]) -> Feedback:
        return Feedback(dict(saved["groups"]), tuple((a, b) for a, b in saved["cannot_links"]))

    def build(saved: dict[str, Any]) -> tuple[Study, int | None]:
        then = Fingerprint(saved["patients"]["ids"], saved["patients"]["journeys"])
        if differences := then.differences(Fingerprint.of(journeys)):
            raise storage.Mismatch(
                f"The study was saved with other journeys. Here: {'; '.join(differences)}. "
                "Load it with its own, then use predict for other patients."
            )
        latest, present = saved["round"], feedback(saved["feedback"])
        metric, cohorts = learning.from_state(latest["learned"], journeys, device)
        study = Study(
            Round(
                metric=metric,
                cohorts=cohorts,
                layout=Layout.from_state(latest["layout"], metric.embedding),
                feedback=feedback(latest["feedback"]) if latest["feedback"] else present,
                n_cohorts=latest["n_cohorts"],
                history=tuple(
                    Outcome(o["labels"], o["linked"], o["losses"], o["summary"])
                    for o in saved["history"]
                ),
                came_from=latest["came_from"],
                old_names=tuple(latest["old_names"]),
                moved=latest["moved"],
            ),
            feedback=present,
            names=tuple(saved["names"]),
            colours=dict(saved["colours"]),
            settings=saved["settings"],
            journal=tuple(Step(m, tuple(a), tuple(w)) for m, a, w in saved["journal"]),
            resized=saved["resized"] and tuple(saved["resized"]),
        )
        return study, saved["n_cohorts"]

    return storage.load(path, _KIND, build)
