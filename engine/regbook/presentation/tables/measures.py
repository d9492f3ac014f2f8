"""The names of fit statistics and classification measures, and how each is printed."""

FIT = {
    "n": "Observations",
    "clusters": "Clusters",
    "groups": "Groups",
    "switchers": "Groups whose outcome varies",
    "dropped_groups": "Groups dropped",
    "singletons": "Singletons dropped",
    "n_lower": "At the lower limit",
    "n_upper": "At the upper limit",
    "n_selected": "Selected observations",
    "outcome_mean": "Outcome mean",
    "r2": "R²",
    "adj_r2": "Adjusted R²",
    "r2_within": "Within R²",
    "pseudo_r2": "Pseudo-R²",
    "rmse": "Root mean squared error",
    "loglik": "Log likelihood",
    "loglik_null": "Log likelihood, constant only",
    "aic": "AIC",
    "bic": "BIC",
    "lr_chi2": "Likelihood-ratio χ²",
    "wald_chi2": "Wald χ²",
    "f": "F",
    "rho_chi2": "Test of ρ = 0, χ²",
    "tobit_chi2": "Test against Tobit, χ²",
    "outside_unit": "Fitted values outside 0 to 1",
    "nodes": "Quadrature nodes",
}

CONFUSION = {
    "tp": "True positives",
    "fp": "False positives",
    "fn": "False negatives",
    "tn": "True negatives",
}

CLASSIFICATION = CONFUSION | {
    "accuracy": "Accuracy",
    "majority_accuracy": "Accuracy of the majority rule",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "npv": "Negative predictive value",
    "f1": "F₁ score",
    "kappa": "Cohen’s κ",
    "auc": "Area under the ROC curve",
    "average_precision": "Average precision",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "hosmer_lemeshow": "Hosmer–Lemeshow χ²",
}

TESTS = {"chi2": "χ²", "f": "F"}

COUNTS = {
    *(
        "n",
        "clusters",
        "groups",
        "switchers",
        "dropped_groups",
        "singletons",
        "n_lower",
        "n_upper",
        "n_selected",
    ),
    *("outside_unit", "nodes", *CONFUSION),
}
BOUNDED = {"r2", "adj_r2", "r2_within", "pseudo_r2", *CLASSIFICATION} - {
    "log_loss",
    "hosmer_lemeshow",
}

# By default a table has these rows, less the counts that are zero throughout.
SAMPLE = ("n", "clusters", "groups", "outcome_mean")
SAMPLE_AND_FIT = (
    *("n", "n_lower", "n_upper", "n_selected", "clusters", "groups", "switchers", "outcome_mean"),
    *("r2", "r2_within", "pseudo_r2", "loglik", "rho_chi2", "tobit_chi2"),
)
ALWAYS_SHOWN = {*SAMPLE_AND_FIT} - COUNTS
