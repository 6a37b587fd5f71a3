"""The word search, on the real titles of ICD codes."""

import pytest

from idml_widget.data.codes.systems import SYSTEMS
from idml_widget.data.queries.words import WordIndex

ICD9 = "25000 25001 25002 25013 4280 40200 40201 40402 40403 4871 53081 2766 5853 5855 2859 5849"
ICD10 = "E119 E109 E1022 I110 I119 I1310 F0390 F419 S61411A I214 I213 N181 N1830 N1831 J111 I4892"
TITLES = {
    c: SYSTEMS[s].title(c) for s, own in (("icd9cm", ICD9), ("icd10cm", ICD10)) for c in own.split()
}
TITLES["mixed"] = "Heart disease without heart failure, with renal failure"


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("type 2 diabetes", "25000 25002 E119"),
        ("Diabetes type II", "25000 25002 E119"),
        ("type I diabetes", "25001 25013 E109 E1022"),
        ("type1 diab", "25001 25013 E109 E1022"),
        ("uncontrolled", "25002 25013"),
        ("diabetes without complications", "25000 25001 25002 E119 E109"),
        ("heart failure", "4280 40201 40403 I110"),
        ("without heart failure", "40200 40402 I119 I1310 mixed"),
        ("flu", "4871 J111"),
        ("flui", "2766"),
        ("lux", ""),
        ("stage 3", "5853 N1830 N1831"),
        ("ckd stage V", "5855 40402 40403"),
        ("acute renal failure", "5849"),
        ("anaemia", "2859"),
        ("anxiety", "F419"),
        ("laceration hand", "S61411A"),
        ("foreign body", ""),
        ("ST elevation", "I213"),
        ("non-ST elevation", "I214"),
        ("(", ""),
    ],
)
def test_words(text, codes):
    found = WordIndex(TITLES.values()).search(text)
    assert {code for code, hit in zip(TITLES, found, strict=True) if hit} == set(codes.split())
