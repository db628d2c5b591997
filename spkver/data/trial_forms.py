"""The forms that trial lists, keys and score files take. A form is a pattern for each column."""

import re

Form = dict[str, str]

TARGET = r"target|tgt|true|yes|1([.,]0+(e[-+]0+)?)?"
NONTARGET = r"non[-_]?target|imp|impostor|false|no|0([.,]0+(e[-+]0+)?)?"
SPOOF = "spoof"
LABEL = f"{TARGET}|{NONTARGET}|{SPOOF}"
NUMBER = r"[-+\u2212]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)"
DECIMAL = r"[-+]?\d*[.]\d+(e[-+]?\d+)?"
ANY, SIDE, SEX = ".+", "[ab]", "[mf]"
ATTACK = r"bonafide|spoof|a\d+|-"

HEADINGS = {
    "model": r"(model|enrol+(ment)?)(id)?",
    "test": r"test(id)?",
    "segment": r"(test)?seg(ment)?(id)?",
    "side": r"side|channel",
    "target": r"target(type)?|trialtype|labels?|key|istarget",
    "score": r"llr|scores?",
}
PLACEHOLDER = r"((v|x|var|col|column|field)[ _]?)?"
"""What R, pandas, MATLAB and spreadsheets put before the number of a column with no name."""

EXPECTED = {
    False: "'model test target|nontarget', '1|0 model test', or a NIST list or key",
    True: "'model test score', 'score model test', or a NIST submission",
}

IDS = {"model": ANY, "test": ANY}
NIST_IDS = {"model": ANY, "segment": ANY, "side": SIDE}


def trial_forms(width: int) -> list[Form]:
    """The forms of a list or key whose lines have `width` fields, the likelier ones first."""
    forms = [
        {"model": ANY, "sex": SEX, "segment": ".+:[ab]|.+[.]sph"},
        IDS | {"target": LABEL},
        {"target": LABEL} | IDS,
        NIST_IDS,
        {"model": ANY, "sex": SEX, "segment": ANY, "side": SIDE},
        NIST_IDS | {"target": LABEL} | _conditions(width - 4, ".*"),  # SRE08 and SRE10
        IDS | {"target": LABEL} | _conditions(width - 3, "[yn]"),  # Kaldi's copies of those
        IDS | {"attack": ATTACK, "target": LABEL},  # SASV
        {"model": ANY, "segment": ".+:[ab]"},
        IDS,
    ]
    return [form for form in forms if len(form) == width]


def score_forms(width: int) -> list[Form]:
    """The forms of a score file whose lines have `width` fields, the likelier ones first."""
    submission = {"testing": ANY, "sex": SEX} | NIST_IDS | {"decision": "[tf]", "score": NUMBER}
    qualities = {f"quality_{n}": NUMBER for n in range(width - 4)}
    forms = [
        {"score": DECIMAL, "model": ANY, "test": r"\d+"},
        IDS | {"score": NUMBER},
        {"score": NUMBER} | IDS,
        NIST_IDS | {"score": NUMBER},
        IDS | {"score": NUMBER, "label": LABEL} | qualities,  # WeSpeaker
        IDS | {"label": LABEL, "score": NUMBER},  # SpeechBrain
        {"label": LABEL} | IDS | {"score": NUMBER},
        IDS | {"attack": ATTACK, "label": LABEL, "score": NUMBER},  # SASV
        {"training": ANY} | submission,  # SRE10
        {"training": ANY, "adaptation": ANY} | submission,  # SRE05 to SRE08
    ]
    return [form for form in forms if len(form) == width]


def matches(pattern: str, field: str) -> bool:
    return re.fullmatch(pattern, field, re.IGNORECASE) is not None


def fits(row: list[str], form: Form) -> bool:
    return len(row) == len(form) and all(map(matches, form.values(), row))


def column_name(heading: str) -> str:
    """Our name for a column, or its heading in lower case if we have none."""
    bare = re.sub(r"[\s_.-]", "", heading)
    known = (name for name, pattern in HEADINGS.items() if matches(pattern, bare))
    return next(known, heading.lower())


def _conditions(count: int, pattern: str) -> Form:
    """The columns after a key's label. SRE10 has `is_scored` before its nine conditions."""
    names = [f"c{n}" for n in range(1, count + 1)]
    if count == 10:
        names = ["is_scored", *names[:-1]]
    return dict.fromkeys(names, pattern)
