"""Allowing for patients with several records."""

import numpy as np

from idml_widget.progress import Job
from idml_widget.rules.counting.index import KNOWN, bits_of, rows_in
from idml_widget.rules.statistics.census import Census


def patient_variance(census: Census, cells: np.ndarray, patients: np.ndarray) -> Job[np.ndarray]:
    """How much the variance of each log risk ratio grows because records share patients.

    This is the cluster-robust (sandwich) estimate less Katz's, which it equals where each
    patient has one record. It is never negative. `cells` is [4, rules].
    """
    rules = census.rules
    a, b, c, d = cells
    a, c = np.maximum(a, 0.5), np.maximum(c, 0.5)
    inside, outside = a / (a + b), c / (c + d)
    variance = np.zeros(len(rules))
    for index, progress in census.blocks("Allowing for repeat patients", together=patients):
        patient = np.unique(patients[index.rows], return_inverse=True)[1]
        for consequent in np.unique(rules[:, 0]):
            is_known = index.bits[index.about[consequent, KNOWN]]
            is_case = np.zeros(len(patient))
            is_case[rows_in(bits_of(index, np.array([consequent])))] = 1
            cases = np.bincount(patient, is_case)
            known = np.bincount(patient[rows_in(is_known)], minlength=len(cases)).astype(float)
            squares = np.array([cases @ cases, -2 * cases @ known, known @ known])
            for at in np.flatnonzero(rules[:, 0] == consequent):
                yield progress
                # Sum each patient's squared influence as if no record were covered, then mend
                # the patients who have one that is.
                variance[at] += squares @ outside[at] ** np.arange(3) / c[at] ** 2
                covered = rows_in(bits_of(index, rules[at, 1:]) & is_known)
                shift = (is_case[covered] - inside[at]) / a[at]
                shift += (is_case[covered] - outside[at]) / c[at]
                touched, which = np.unique(patient[covered], return_inverse=True)
                before = (outside[at] * known[touched] - cases[touched]) / c[at]
                variance[at] += ((before + np.bincount(which, shift)) ** 2 - before**2).sum()
    return np.maximum(variance - (1 - inside) / a - (1 - outside) / c, 0.0)
