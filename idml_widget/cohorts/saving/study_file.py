"""The format of a saved study. Every key is spelt here, so renaming a field changes no file.

A file holds the feedback and the results. Apart from the LSTM's weights it holds nothing of the
learner, which a loaded study fits again when it first needs it.
"""

from pathlib import Path
from typing import Any

from idml_widget import storage
from idml_widget.cohorts.explain.features import Features
from idml_widget.cohorts.map.layout import Layout
from idml_widget.cohorts.saving import format_1
from idml_widget.cohorts.saving.fingerprint import Fingerprint
from idml_widget.cohorts.saving.soundness import check_sound
from idml_widget.cohorts.saving.work import Work
from idml_widget.cohorts.study.audit import Audit
from idml_widget.cohorts.study.cohorts import Clusters, Cohorts
from idml_widget.cohorts.study.feedback import Feedback, keyed
from idml_widget.cohorts.study.learner import Learner
from idml_widget.cohorts.study.state import Outcome, Round, Step, Study, seed_of
from idml_widget.data.journeys import Journeys

_KIND, _FORMAT = "cohort study", 2
Saved = dict[str, Any]


def save(
    path: storage.FilePath,
    study: Study,
    journeys: Journeys,
    n_cohorts: int | None,
    aspects: dict[str, float] | None,
    keep: bool = True,
) -> Path | None:
    """With `keep`, a file that holds other work is moved aside, and its new path returned."""
    latest, patients = study.round, Fingerprint.of(journeys)
    clusters, audit = study.clusters, study.audit
    states = list(dict.fromkeys([study.feedback, study.learned, latest.feedback]))
    # Users' names are never keys of the JSON, where they could pass for one of the format's own.
    content = {
        "patients": {"ids": patients.ids, "journeys": patients.journeys},
        "settings": _listed(study.settings),
        "params": _listed({"n_cohorts": n_cohorts, "aspects": aspects}),
        "resized": study.resized,
        "feedback": [_saved_feedback(feedback) for feedback in states],  # the present one first
        "learned": states.index(study.learned),
        "cohorts": {"labels": study.labels, "names": study.names, "chances": study.cohorts.chances},
        "clusters": clusters and {
            "labels": clusters.labels,
            "names": clusters.names,
            "wanted": clusters.wanted,
            "signal": clusters.signal,
        },
        "aliases": list(study.aliases.items()),
        "colours": list(study.colours.items()),
        "checks": list(study.checks.items()),
        "audit": audit and {
            "names": audit.names,
            "strata": audit.strata,
            "known": audit.known,
            "sample": audit.sample,
            "answers": list(audit.answers.items()),
        },
        "journal": [
            [step.method, step.arguments, _listed(step.options), *step.about.items()]
            for step in study.journal
        ],
        "round": _listed({
            "aspects": latest.learner.aspects,
            "lstm_weights": latest.learner.lstm_weights,
            "embedding": latest.embedding,
            "layout": latest.layout.to_state(),
            "feedback": states.index(latest.feedback),
            "names": latest.names,
            "came_from": latest.came_from,
            "old_names": latest.old_names,
            "moved": latest.moved,
        }),
        "history": [
            {"labels": o.labels, "linked": o.linked, "losses": o.losses, "summary": o.summary}
            for o in latest.history
        ],
    }  # fmt: skip

    def is_replaceable(file: Path) -> bool:
        whose, old = work_in(file)
        return not old or (whose.equals(patients) and Work.of(study).holds(old))

    kept = storage.keeping(path, is_replaceable) if keep else None
    storage.save(path, _KIND, content, _FORMAT, kept)
    return kept


def work_in(path: storage.FilePath) -> tuple[Fingerprint, Work]:
    """Whose study a file is, and what has gone into it."""

    def build(saved: Saved) -> tuple[Fingerprint, Work]:
        saved = _upgraded(saved)
        audited = dict(saved["audit"]["answers"]) if saved["audit"] else ()
        return Fingerprint(**saved["patients"]), Work.of_parts(_journal(saved), audited)

    return storage.load(path, _KIND, build, _FORMAT)


def load(path: storage.FilePath, journeys: Journeys, device: str) -> tuple[Study, Saved]:
    """The study, and the `n_cohorts` and `aspects` that its model had."""

    def build(saved: Saved) -> tuple[Study, Saved]:
        then = Fingerprint(saved["patients"]["ids"], saved["patients"]["journeys"])
        if differences := then.differences(Fingerprint.of(journeys)):
            raise storage.Mismatch(
                f"The study was saved with other journeys. Here: {'; '.join(differences)}. "
                "Load it with its own. Then update takes in a newer extract, and predict others."
            )
        saved = _upgraded(saved)
        study = _study(saved, journeys, device)
        check_sound(study, len(journeys))
        return study, _unlisted(saved["params"])

    return storage.load(path, _KIND, build, _FORMAT)


def _upgraded(saved: Saved) -> Saved:
    return format_1.migrated_study(saved) if saved["format"] == 1 else saved


def _journal(saved: Saved) -> tuple[Step, ...]:
    return tuple(
        Step(method, tuple(arguments), _unlisted(options), dict(about))
        for method, arguments, options, *about in saved["journal"]
    )


def _study(saved: Saved, journeys: Journeys, device: str) -> Study:
    settings, latest = _unlisted(saved["settings"]), _unlisted(saved["round"])
    states = [_feedback(feedback) for feedback in saved["feedback"]]
    cohorts, clusters, audit = saved["cohorts"], saved["clusters"], saved["audit"]
    learner = Learner(
        Features(journeys), latest["aspects"], settings["use_lstm"], seed_of(settings), device,
        latest["lstm_weights"],
    )  # fmt: skip
    history = [
        Outcome(o["labels"], o["linked"], o["losses"], o["summary"]) for o in saved["history"]
    ]
    return Study(
        Round(
            learner=learner,
            embedding=latest["embedding"],
            layout=Layout.from_state(latest["layout"], latest["embedding"]),
            feedback=states[latest["feedback"]],
            history=tuple(history),
            names=tuple(latest["names"]),
            came_from=latest["came_from"],
            old_names=tuple(latest["old_names"]),
            moved=latest["moved"],
        ),
        feedback=states[0],
        cohorts=Cohorts(cohorts["labels"], tuple(cohorts["names"]), cohorts["chances"]),
        learned=states[saved["learned"]],
        clusters=clusters
        and Clusters(
            clusters["labels"], tuple(clusters["names"]), clusters["wanted"], clusters["signal"]
        ),
        colours=dict(saved["colours"]),
        settings=settings,
        journal=_journal(saved),
        resized=saved["resized"] and tuple(saved["resized"]),
        aliases=dict(saved["aliases"]),
        checks=dict(saved["checks"]),
        audit=audit
        and Audit(
            tuple(audit["names"]),
            audit["strata"],
            tuple(audit["known"]),
            audit["sample"],
            dict(audit["answers"]),
        ),
    )


def _saved_feedback(feedback: Feedback) -> Saved:
    return {
        "groups": list(feedback.groups.items()),
        "cannot_links": feedback.apart,
        "lassoed": feedback.lassoed,
        "answered": feedback.answered,
        "asked": feedback.asked,
        "refused": list(feedback.refused.items()),
        "reasons": list(feedback.reasons.items()),
        "covers": feedback.covers,
    }


def _feedback(saved: Saved) -> Feedback:
    return Feedback(
        groups=dict(saved["groups"]),
        pairs=keyed(saved["cannot_links"]),
        lassoed=saved["lassoed"],
        answered=saved["answered"],
        asked=saved["asked"],
        refused=dict(saved["refused"]),
        reasons={name: tuple(queries) for name, queries in saved["reasons"]},
        covers=saved["covers"],
    )


def _listed(part: Saved) -> Saved:
    """With its aspects, whose names are the user's, as pairs."""
    return part | ({"aspects": list(part["aspects"].items())} if part.get("aspects") else {})


def _unlisted(part: Saved) -> Saved:
    return part | ({"aspects": dict(part["aspects"])} if part.get("aspects") else {})
