"""What users of Stata and R call our keys, estimators and statistics.

These are the cases in which the nearest spelling would mislead.
"""

from collections.abc import Iterable

from regbook.errors import did_you_mean

MOST_CHOICES_SHOWN = 30

# Their words: our words for the same thing.
_OURS = {
    "vce vcov robust cluster": "se",
    "if subset sample filter": "where",
    "y depvar dependent": "outcome",
    "x indepvars covariates formula": "regressors",
    "fe fixef fixed_effects": "absorb",
    "by over": "split",
    "pweight aweight fweight": "weights",
    "ll ul": "limits",
    "offset": "exposure",
    "het": "variance",
    "irr": "rate_ratios",
    "ppml ppmlhdfe fepois xtpoisson": "poisson",
    "nbreg negbin": "negative_binomial",
    "keep drop order": "rows",
    "stats scalars": "statistics",
    "coeflabels varlabels": "labels",
    "caption": "title",
    "addnotes": "notes",
    "margins dydx ame slopes": "effects",
    "lincom nlcom": "combination",
    "predict": "scores",
    "reg regress lm areg reghdfe xtreg feols": "ols",
    "ologit polr": "ordered_logit",
    "oprobit": "ordered_probit",
    "mlogit multinom": "multinomial_logit",
    "intreg survreg": "interval",
    "twopm tpm": "two_part",
    "xttobit": "re_tobit",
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
_NOT_OFFERED = frozenset({"mprobit", "ivprobit", "ivtobit", "biprobit"})


def nearest(name: str, known: Iterable[str]) -> str:
    """A remedy for an unknown name.

    It offers our word for the same thing, else the nearest spelling, else all the choices.
    """
    choices = list(known)
    word = name.casefold()
    meant = [repr(ours) for ours in _our_words_for(word) if ours in choices]
    if meant:
        return f"Did you mean {' or '.join(meant)}?"

    by_spelling = did_you_mean(name, choices)
    is_another_thing = word in _NOT_OFFERED or bool(_our_words_for(word))
    has_suggestion = by_spelling.endswith("?") and not is_another_thing
    if not has_suggestion and 0 < len(choices) <= MOST_CHOICES_SHOWN:
        return f"Choose from: {', '.join(choices)}."
    return by_spelling


def _our_words_for(word: str) -> list[str]:
    words = []
    for theirs, ours in _OURS.items():
        if word in theirs.split():
            words.extend(ours.split())
    return words
