"""Rolling a code up to its category, its chapter, or the groups of a classification."""

import json
import re
from bisect import bisect_right
from functools import cache

from idml_widget.data.codes import ccsr
from idml_widget.data.codes.comorbidities import INDICES, comorbidities, starts_of_comorbidity
from idml_widget.data.codes.systems import CodeSystem, data_file

LEVELS = ("category", "ccs", "chapter", *INDICES)

_ICD9_CHAPTERS = {
    "001-139": "Infectious and parasitic diseases",
    "140-239": "Neoplasms",
    "240-279": "Endocrine, nutritional and metabolic diseases, and immunity disorders",
    "280-289": "Diseases of the blood and blood-forming organs",
    "290-319": "Mental disorders",
    "320-389": "Diseases of the nervous system and sense organs",
    "390-459": "Diseases of the circulatory system",
    "460-519": "Diseases of the respiratory system",
    "520-579": "Diseases of the digestive system",
    "580-629": "Diseases of the genitourinary system",
    "630-679": "Complications of pregnancy, childbirth and the puerperium",
    "680-709": "Diseases of the skin and subcutaneous tissue",
    "710-739": "Diseases of the musculoskeletal system and connective tissue",
    "740-759": "Congenital anomalies",
    "760-779": "Conditions originating in the perinatal period",
    "780-799": "Symptoms, signs and ill-defined conditions",
    "800-999": "Injury and poisoning",
    "E000-E999": "External causes of injury and poisoning",
    "V01-V91": "Factors influencing health status and contact with health services",
}
_ICD9_PROCEDURE_CHAPTERS = {
    "00-00": "Procedures and interventions, not elsewhere classified",
    "01-05": "Operations on the nervous system",
    "06-07": "Operations on the endocrine system",
    "08-16": "Operations on the eye",
    "17-17": "Other miscellaneous diagnostic and therapeutic procedures",
    "18-20": "Operations on the ear",
    "21-29": "Operations on the nose, mouth and pharynx",
    "30-34": "Operations on the respiratory system",
    "35-39": "Operations on the cardiovascular system",
    "40-41": "Operations on the hemic and lymphatic system",
    "42-54": "Operations on the digestive system",
    "55-59": "Operations on the urinary system",
    "60-64": "Operations on the male genital organs",
    "65-71": "Operations on the female genital organs",
    "72-75": "Obstetrical procedures",
    "76-84": "Operations on the musculoskeletal system",
    "85-86": "Operations on the integumentary system",
    "87-99": "Miscellaneous diagnostic and therapeutic procedures",
}


def levels_of(system: CodeSystem) -> tuple[str, ...]:
    """The levels to which codes of this system can be rolled up."""
    if system.kind == "diagnosis":
        return LEVELS
    return ("category", "chapter") if system.version == 9 else ("category",)


def groups_of(system: CodeSystem, code: str, level: str) -> list[tuple[str, str]]:
    """The name and title of each group that holds a bare code."""
    if level not in levels_of(system):
        return []
    if level == "category":
        category = code[: system.stem_length(code)]
        return [(category, system.title(category))]
    if level in INDICES:
        return comorbidities(level, system.version, code)
    if level == "ccs":
        return (_ccs() if system.version == 9 else ccsr.categories()).get(code, [])
    chapters = _chapters(system.name)
    at = bisect_right(chapters, code, key=lambda chapter: chapter[0].partition("-")[0])
    # A code between two chapters, such as the WHO's F00 under ICD-10-CM, goes by its letter.
    around = chapters[max(at - 1, 0) : at + 1]
    return [own for own in around if own[0][0] <= code[0] <= own[0].partition("-")[2][0]][:1]


def known_codes(system: CodeSystem, level: str | None) -> set[str]:
    """Every bare code that has a title or, at this level, a group."""
    if level != "ccs" or level not in levels_of(system):
        return system.known()
    listed = _ccs() if system.version == 9 else ccsr.categories()
    return system.known() | set(filter(system.bare, listed))


def starts_of_group(system: CodeSystem, level: str, group: str) -> list[str]:
    """The starts of the codes in a group. CCS groups are lists of whole codes, and have none."""
    if level not in levels_of(system) or level == "ccs":
        return []
    if level in INDICES:
        return starts_of_comorbidity(level, system.version, group)
    if level == "category":
        return [group.removesuffix(" (ICD-9)")]
    return [stem for stem in _stems(system) if group in dict(groups_of(system, stem, level))]


@cache
def _stems(system: CodeSystem) -> list[str]:
    return sorted({code[: system.stem_length(code)] for code in system.known()})


@cache
def _chapters(system: str) -> list[tuple[str, str]]:
    if system == "icd10":
        import simple_icd_10 as who

        names = filter(who.is_chapter, who.get_all_codes())
        blocks = {who.get_description(name): who.get_children(name) for name in names}
        return sorted((f"{own[0][:3]}-{own[-1][-3:]}", title) for title, own in blocks.items())
    if system == "icd10cm":
        return sorted(json.loads(data_file("icd10cmchapters.json").read_bytes()).items())
    return list((_ICD9_CHAPTERS if system == "icd9cm" else _ICD9_PROCEDURE_CHAPTERS).items())


@cache
def _ccs() -> dict[str, list[tuple[str, str]]]:
    """AHRQ's single-level CCS: a numbered heading, then indented lines of codes."""
    text = data_file("CCS-SingleDiagnosisGrouper.txt").read_text(encoding="latin-1")
    groups = re.findall(r"(?m)^(\d+) +(.+)\n((?:[ \t]+.*\n?)+)", text)
    return {
        code: [(f"CCS {number}", title.strip())]
        for number, title, codes in groups
        for code in codes.split()
    }
