"""The few expressions that the drawn specs hold, which Python can read nearly as they are."""

import re

import numpy as np
import pandas as pd


def names_in(expression):
    """The variables that an expression uses."""
    without_text = re.sub(r'"[^"]*"', "", expression)
    return re.findall(r"\b[a-z_]+\b(?!\()", without_text)


def evaluate(expression, columns):
    """An expression's value in each row; missing where one of its variables is."""
    used = {name: np.asarray(columns[name]) for name in names_in(expression)}
    values = eval(expression.replace("^", "**"), {"log": np.log}, used)
    is_missing = np.any([pd.isna(column) for column in used.values()], axis=0)
    return np.where(is_missing, np.nan, values)


def is_step(expression):
    return bool(re.search("[<>=]", expression))
