"""What users of Stata and R call our keys, estimators and statistics, where the nearest spelling would mislead."""

from collections.abc import Iterable

from regbook.errors import did_you_mean

_OURS = {
    "vce vcov robust cluster": "se",
    "if subset sample filter": "where",
    "y depvar dependent": "outcome",
    "x indepvars covariates formula": "regressors",
    "fe fixef fixed_effects": "absorb",
    "by over": "split",
    "pweight aweight fweight": "weights",
    "ll ul": "limits",
    "keep drop order": "rows",
    "stats scalars": "statistics",
    "coeflabels varlabels": "labels",
    "caption": "title",
    "addnotes": "notes",
    "margins dydx ame slopes": "effects",
    "lincom nlcom": "combination",
    "predict": "scores",
    "reg regress lm areg reghdfe xtreg feols": "ols",
    "clogit": "conditional_logit",
    "xtlogit": "re_logit conditional_logit",
    "xtprobit": "re_probit",
    "truncreg": "truncated",
    "churdle craggit": "hurdle",
    "firthlogit": "firth",
    "fracreg": "fractional_logit fractional_probit",
    "obs nobs": "n",
    "r2_p": "pseudo_r2",
    "r2_a": "adj_r2",
    "r2_w": "r2_within",
    "ll": "loglik",
    "ll_0": "loglik_null",
    "n_clust": "clusters",
    "n_g": "groups",
    "ymean": "outcome_mean",
}
# Each is a letter or two from one of ours, and is another model.
_NOT_OFFERED = frozenset(
    {"ologit", "oprobit", "mlogit", "mprobit", "ivprobit", "ivtobit", "xttobit", "biprobit"}
)


def nearest(name: str, known: Iterable[str]) -> str:
    """A remedy for an unknown name: ours for the same thing, else the nearest spelling, else all the choices."""
    choices, word = list(known), name.casefold()
    meant = [
        each
        for theirs, ours in _OURS.items()
        if word in theirs.split()
        for each in ours.split()
        if each in choices
    ]
    if meant:
        return f"Did you mean {' or '.join(map(repr, meant))}?"
    remedy = did_you_mean(name, choices)
    if choices and len(choices) <= 30 and (word in _NOT_OFFERED or not remedy.endswith("?")):
        return f"Choose from: {', '.join(choices)}."
    return remedy
