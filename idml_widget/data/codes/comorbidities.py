"""The comorbidities of Charlson and of Elixhauser, as Quan et al. coded them.

The lists are model-transcribed from Quan et al., Medical Care 2005; 43: 1130-9 (enhanced ICD-9-CM,
and ICD-10). scripts/check_comorbidities.py compares them with two independent packages.
Each entry is the start of a code, or a range of starts.
"""

from collections.abc import Iterator
from functools import cache

# For each group: its title, its ICD-9-CM codes and its ICD-10 codes.
_CHARLSON = {
    "MI": ("Myocardial infarction", "410 412", "I21 I22 I252"),
    "CHF": (
        "Congestive heart failure",
        "39891 40201 40211 40291 40401 40403 40411 40413 40491 40493 4254-4259 428",
        "I099 I110 I130 I132 I255 I420 I425-I429 I43 I50 P290",
    ),
    "PVD": (
        "Peripheral vascular disease",
        "0930 4373 440 441 4431-4439 4471 5571 5579 V434",
        "I70 I71 I731 I738 I739 I771 I790 I792 K551 K558 K559 Z958 Z959",
    ),
    "cerebrovascular": ("Cerebrovascular disease", "36234 430-438", "G45 G46 H340 I60-I69"),
    "dementia": ("Dementia", "290 2941 3312", "F00-F03 F051 G30 G311"),
    "pulmonary": (
        "Chronic pulmonary disease",
        "4168 4169 490-505 5064 5081 5088",
        "I278 I279 J40-J47 J60-J67 J684 J701 J703",
    ),
    "rheumatic": (
        "Rheumatic disease",
        "4465 7100-7104 7140-7142 7148 725",
        "M05 M06 M315 M32-M34 M351 M353 M360",
    ),
    "ulcer": ("Peptic ulcer disease", "531-534", "K25-K28"),
    "mild liver": (
        "Mild liver disease",
        "07022 07023 07032 07033 07044 07054 0706 0709 570 571 5733 5734 5738 5739 V427",
        "B18 K700-K703 K709 K713-K715 K717 K73 K74 K760 K762-K764 K768 K769 Z944",
    ),
    "diabetes": (
        "Diabetes without chronic complication",
        "2500-2503 2508 2509",
        " ".join(f"E1{kind}{rest}" for kind in "01234" for rest in "01689"),
    ),
    "complicated diabetes": (
        "Diabetes with chronic complication",
        "2504-2507",
        " ".join(f"E1{kind}{rest}" for kind in "01234" for rest in "23457"),
    ),
    "paralysis": (
        "Hemiplegia or paraplegia",
        "3341 342 343 3440-3446 3449",
        "G041 G114 G801 G802 G81 G82 G830-G834 G839",
    ),
    "renal": (
        "Renal disease",
        "40301 40311 40391 40402 40403 40412 40413 40492 40493 582 5830-5837 585 586 5880 V420 "
        "V451 V56",
        "I120 I131 N032-N037 N052-N057 N18 N19 N250 Z490-Z492 Z940 Z992",
    ),
    "malignancy": (
        "Any malignancy, including lymphoma and leukemia, except malignant neoplasm of skin",
        "140-172 174-195 200-208 2386",
        "C00-C26 C30-C34 C37-C41 C43 C45-C58 C60-C76 C81-C85 C88 C90-C97",
    ),
    "severe liver": (
        "Moderate or severe liver disease",
        "4560-4562 5722-5728",
        "I850 I859 I864 I982 K704 K711 K721 K729 K765-K767",
    ),
    "metastasis": ("Metastatic solid tumor", "196-199", "C77-C80"),
    "HIV": ("AIDS/HIV", "042-044", "B20-B22 B24"),
}
_ELIXHAUSER = {
    "CHF": _CHARLSON["CHF"],
    "arrhythmia": (
        "Cardiac arrhythmias",
        "4260 42610 42612 42613 4267 4269 4270-4274 4276-4279 7850 99601 99604 V450 V533",
        "I441-I443 I456 I459 I47-I49 R000 R001 R008 T821 Z450 Z950",
    ),
    "valvular": (
        "Valvular disease",
        "0932 394-397 424 7463-7466 V422 V433",
        "A520 I05-I08 I091 I098 I34-I39 Q230-Q233 Z952-Z954",
    ),
    "pulmonary circulation": (
        "Pulmonary circulation disorders",
        "4150 4151 416 4170 4178 4179",
        "I26 I27 I280 I288 I289",
    ),
    "PVD": ("Peripheral vascular disorders", *_CHARLSON["PVD"][1:]),
    "hypertension": ("Hypertension, uncomplicated", "401", "I10"),
    "complicated hypertension": ("Hypertension, complicated", "402-405", "I11-I13 I15"),
    "paralysis": ("Paralysis", *_CHARLSON["paralysis"][1:]),
    "neurological": (
        "Other neurological disorders",
        "3319 3320 3321 3334 3335 33392 334 335 3362 340 341 345 3481 3483 7803 7843",
        "G10-G13 G20-G22 G254 G255 G312 G318 G319 G32 G35-G37 G40 G41 G931 G934 R470 R56",
    ),
    "pulmonary": _CHARLSON["pulmonary"],
    "diabetes": (
        "Diabetes, uncomplicated",
        "2500-2503",
        " ".join(f"E1{kind}{rest}" for kind in "01234" for rest in "019"),
    ),
    "complicated diabetes": (
        "Diabetes, complicated",
        "2504-2509",
        "E102-E108 E112-E118 E122-E128 E132-E138 E142-E148",
    ),
    "hypothyroidism": ("Hypothyroidism", "2409 243 244 2461 2468", "E00-E03 E890"),
    "renal": (
        "Renal failure",
        "40301 40311 40391 40402 40403 40412 40413 40492 40493 585 586 5880 V420 V451 V56",
        "I120 I131 N18 N19 N250 Z490-Z492 Z940 Z992",
    ),
    "liver": (
        "Liver disease",
        "07022 07023 07032 07033 07044 07054 0706 0709 4560-4562 570 571 5722-5728 5733 5734 5738 "
        "5739 V427",
        "B18 I85 I864 I982 K70 K711 K713-K715 K717 K72-K74 K760 K762-K769 Z944",
    ),
    "ulcer": (
        "Peptic ulcer disease, excluding bleeding",
        "5317 5319 5327 5329 5337 5339 5347 5349",
        "K257 K259 K267 K269 K277 K279 K287 K289",
    ),
    "HIV": _CHARLSON["HIV"],
    "lymphoma": ("Lymphoma", "200-202 2030 2386", "C81-C85 C88 C900 C902 C96"),
    "metastasis": ("Metastatic cancer", *_CHARLSON["metastasis"][1:]),
    "solid tumor": (
        "Solid tumor without metastasis",
        "140-172 174-195",
        "C00-C26 C30-C34 C37-C41 C43 C45-C58 C60-C76 C97",
    ),
    "rheumatic": (
        "Rheumatoid arthritis and collagen vascular diseases",
        "446 7010 7100-7104 7108 7109 7112 714 7193 720 725 7285 72889 72930",
        "L940 L941 L943 M05 M06 M08 M120 M123 M30 M310-M313 M32-M35 M45 M461 M468 M469",
    ),
    "coagulopathy": ("Coagulopathy", "286 2871 2873-2875", "D65-D68 D691 D693-D696"),
    "obesity": ("Obesity", "2780", "E66"),
    "weight loss": ("Weight loss", "260-263 7832 7994", "E40-E46 R634 R64"),
    "electrolytes": ("Fluid and electrolyte disorders", "2536 276", "E222 E86 E87"),
    "blood loss anemia": ("Blood loss anemia", "2800", "D500"),
    "deficiency anemia": ("Deficiency anemia", "2801-2809 281", "D508 D509 D51-D53"),
    "alcohol": (
        "Alcohol abuse",
        "2652 2911-2913 2915-2919 3030 3039 3050 3575 4255 5353 5710-5713 980 V113",
        "E52 F10 G621 I426 K292 K700 K703 K709 T51 Z502 Z714 Z721",
    ),
    "drugs": ("Drug abuse", "292 304 3052-3059 V6542", "F11-F16 F18 F19 Z715 Z722"),
    "psychoses": (
        "Psychoses",
        "2938 295 29604 29614 29644 29654 297 298",
        "F20 F22-F25 F28 F29 F302 F312 F315",
    ),
    "depression": (
        "Depression",
        "2962 2963 2965 3004 309 311",
        "F204 F313-F315 F32 F33 F341 F412 F432",
    ),
}
INDICES = {"charlson": _CHARLSON, "elixhauser": _ELIXHAUSER}


def comorbidities(index: str, version: int, code: str) -> list[tuple[str, str]]:
    """The name and title of each group of an index that holds a bare diagnosis code."""
    by_start = _by_start(index, version)
    return [group for n in range(3, len(code) + 1) for group in by_start.get(code[:n], ())]


def starts_of_comorbidity(index: str, version: int, name: str) -> list[str]:
    """What the codes of one group start with."""
    return [start for start, groups in _by_start(index, version).items() if name in dict(groups)]


@cache
def _by_start(index: str, version: int) -> dict[str, list[tuple[str, str]]]:
    groups: dict[str, list[tuple[str, str]]] = {}
    for name, (title, icd9, icd10) in INDICES[index].items():
        for start in _starts(icd9 if version == 9 else icd10):
            groups.setdefault(start, []).append((f"{index.title()} {name}", title))
    return groups


def _starts(codes: str) -> Iterator[str]:
    for entry in codes.split():
        first, _, last = entry.partition("-")
        letter = first.rstrip("0123456789")
        low, high = (int(end.removeprefix(letter)) for end in (first, last or first))
        yield from (f"{letter}{n:0{len(first) - len(letter)}}" for n in range(low, high + 1))
