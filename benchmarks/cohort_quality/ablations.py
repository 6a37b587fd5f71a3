"""What each stage of the learner adds: the same trials with one stage switched off."""

from unittest.mock import patch

import numpy as np

from benchmarks.cohort_quality import analysts, asking
from benchmarks.cohort_quality.trials import SHOWN, Scores, Trial
from idml_widget.cohorts.learning import chances, classifier, regression

# The constant that switches each stage off.
STAGES = {
    "All stages": (regression, "FOLDS", regression.FOLDS),
    "No damping of leading components": (regression, "DAMPING", 1e9),
    "No telling features": (regression, "FOCUS", 0.0),
    "No smoothing over neighbours": (classifier, "SMOOTHING", 0.0),
    "No self-training": (classifier, "SELF_TRAINING", 0.0),
    "A lasso's member worth an answer": (classifier, "LASSO_WORTH", 1.0),
    "No class centres or shares from answers": (chances, "PRIOR_PATIENTS", 1e6),
}


def ablations(trial: Trial) -> Scores:
    """Rare labels: F1 from examples. Others: NMI from 200 labels, and F1 from lassos."""
    task, labels = trial.task, list(range(trial.task.n_cohorts))
    for method, switch in STAGES.items():
        with patch.object(*switch):
            if (task.labels < 0).mean() > 0.5:
                for label in labels:
                    model, examples = asking.with_examples(trial, [label])
                    rest = np.setdiff1d(np.arange(len(task.labels)), examples[label])
                    yield {
                        "method": method,
                        "one cohort": asking.scored("", task, [label], rest, model)["f1"],
                    }
                continue
            nmi = trial.score("", SHOWN, analysts.teach(trial.model(), task, *trial.shown(SHOWN)))[
                "nmi"
            ]
            model, _, pool, rest = asking.with_lassos(trial)
            analysts.review(model, task, labels, pool)
            f1 = asking.scored("", task, labels, rest, model)["f1"]
            yield {"method": method, "200 labels": nmi, "lassos and answers": f1}
