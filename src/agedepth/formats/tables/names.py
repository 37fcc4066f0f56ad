"""The names under which the columns of a date table are known."""

import re

from agedepth.formats.tables.headings import Heading

_ERROR = (
    "(errors?|err|sds?|std|stdev|stddev|standarddeviation|standarderror|se|sigma|sig|unc"
    "|uncertainty|plusminus|fehler|erreur|erro)"
)
_AGE = "(ages?|dates?|alter|edad|idade)"
_DEPTH = "(depths?|tiefe|profondeur|profundidade?|profondita|diepte)"
_SAMPLE = (
    "(sample|analysisunit|core|composite|sediment|corrected|mid|midpoint|middle|mean|cent(er|re))?"
)
_OFFSET = "(dr|deltar|(res|reservoir)(age|effect|offset|correction|mean|mn)?|offset|rmn|hardwater)"

ID_NAMES = (
    "labid", "labcode", "labno", "labnr", "labnumber", "labref", "laboratoryid", "laboratorycode",
    "laboratoryno", "laboratorynumber", "accession", "accessionno", "accessionnumber", "id",
    "ids", "dateid", "sampleid", "samplename", "samplecode", "sampleno", "samplenumber", "sample",
    "name", "label", "code", "lab", "bed", "submitterid", "submitteridentification", "submitterno",
)  # fmt: skip
"""The best first. An ID changes no result, so several such columns are no ambiguity."""

SYSTEMATIC = "systematic error"
"""The one role that several columns may have. A layout numbers them."""

_ROLES = {
    role: re.compile(pattern)
    for role, pattern in {
        "id": "|".join(ID_NAMES),
        "core": "core(id|name)?",
        "age": f"(reported|measured|mean|median)?{_AGE}(mean|median)?",
        "error": f"{_AGE}?{_ERROR}{{1,2}}{_AGE}?",
        "error_older": f"(e|{_AGE}?{_ERROR})old(er)?|older{_ERROR}",
        "error_younger": f"(e|{_AGE}?{_ERROR})young(er)?|younger{_ERROR}",
        "age_type": "agetype",
        "depth": f"{_SAMPLE}{_DEPTH}{_SAMPLE}",
        "position": "positions?",
        "height": "(strat|stratigraphic|sample)?(heights?|elevation)",
        "top": f"(sample|slice)?({_DEPTH}?(top|upper|from){_DEPTH}?|{_DEPTH}min|min{_DEPTH})",
        "bottom": f"(sample|slice)?({_DEPTH}?(bottom|bot|base|lower|to){_DEPTH}?"
        f"|{_DEPTH}max|max{_DEPTH})",
        "thickness": "(sample|slice|position|analysisunit)?thick(ness(es)?)?",
        "curve": "cc|(cal|calib|calibration)?curves?",
        "delta_r": _OFFSET,
        "delta_std": f"{_OFFSET}{_ERROR}|{_ERROR}{_OFFSET}|(d|delta|r)(std|sd)",
        "t_a": "s?ta",
        "t_b": "s?tb",
        "outlier_prior": "outlier(probs?|probability|prior)|prioroutlier(prob)?",
        "flag": "(is)?(outliers?|reject(ed)?|excluded?|omit(ted)?|ignored?|discard(ed)?)(flag)?",
        "accepted": "used?(model)?|included?|accept(ed)?|keep",
        "limit": "infinite|limit|greaterthan",
        "depth_error": f"({_DEPTH}|position|height){_ERROR}",
        "reservoir_group": f"{_OFFSET}group",
        "reservoir_drift": f"{_OFFSET}drift",
        "reservoir_length": f"{_OFFSET}length",
        "systematic_group": "systematicgroup",
        SYSTEMATIC: "systematic.*",
        "distribution": "dist(ribution)?(types?)?",
    }.items()
}

BACON_SHORT_NAMES = {
    "curve": {"c"},
    "delta_r": {"r", "d", "rm"},
    "delta_std": {"std", "std1"},
    "t_a": {"t"},
    "t_b": {"t", "t1"},
}
"""Too short to mean anything, except at their places in one of `BACON_ORDERS`."""

BACON_ORDERS = (
    ("curve", "delta_r", "delta_std", "t_a", "t_b"),
    ("delta_r", "delta_std", "t_a", "t_b", "curve"),
    ("delta_r", "delta_std", "t_a", "t_b"),
    ("curve", "delta_r", "delta_std"),
    ("delta_r", "delta_std"),
    ("curve",),
)
"""What may follow ID, age, error and depth."""

MAY_CHANGE_RESULT = re.compile(
    r"curve|reservoir|offset|deltar|outlier|reject|exclu|hiatus|slump|^(c|r|d|rm|res|marine)$"
)
SOMETHING_ELSE = re.compile(
    r"min|max|old|young|low|upp|from|range|isotope|material|type|dens|pb|cs|weight|mass|temp"
    r"|^lat|^lon|note|comment|value|rate|freq|period|percent"
    r"|osl|lumin|uth|arar|varve|model|correct|year"
)
"""Names that are not taken for an age, error or depth merely because of their place."""


def role_of(heading: Heading) -> str | None:
    """What a column holds, going by its name alone."""
    if heading.key in ("", "value", "percent"):
        if heading.sigma:
            return "error"
        if heading.scale or heading.calendar or (heading.age_unit and not heading.key):
            return "age"
        return "depth" if re.search(r"mb[sl]f|mcd", heading.text.lower()) else None
    # "Depth (top)" is the top of a slice, and "Age (error)" an error.
    for key in (heading.key + "".join(heading.remarks), heading.key):
        for role, pattern in _ROLES.items():
            if pattern.fullmatch(key):
                return role
    return None


def error_sign(heading: Heading) -> str | None:
    """ "+" or "-" for one side of an error, as in `error (+)`, `-2σ` or `error minus`."""
    if word := re.fullmatch(
        f"{_AGE}?{_ERROR}?(plus|minus){_ERROR}?", heading.key + "".join(heading.remarks)
    ):
        return "+" if "plus" in word[0] else "-"
    text = re.sub(r"\+ ?/? ?-", "", heading.text[:200].replace("−", "-"))
    sign = re.search(r"(?:^|[(\s])([+-])\S|([+-])[)\s]*$", text)
    return sign[1] or sign[2] if sign and role_of(heading) == "error" else None


def is_date_heading(heading: Heading) -> bool:
    """Whether a table of dates could have this heading."""
    return role_of(heading) is not None
