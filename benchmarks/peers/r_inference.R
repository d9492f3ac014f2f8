# One job of benchmarks/inference.py in its R peer. Prints the seconds and the standard error.
arguments <- commandArgs(trailingOnly = TRUE)
frame <- read.csv(arguments[2], colClasses = "numeric")
regressors <- paste0("x", 0:9)

jobs <- list(
  survey = function() {
    design <- survey::svydesign(~state, strata = ~stratum, weights = ~weight, data = frame)
    fit <- survey::svyglm(reformulate(regressors, "event"), design, family = quasibinomial())
    sqrt(vcov(fit)["x0", "x0"])
  },
  conley = function() {
    fixest::setFixest_nthreads(0)  # all cores
    fit <- fixest::feols(reformulate(regressors, "y"), frame)
    covariance <- fixest::vcov_conley(fit, lat = "lat", lon = "lon", cutoff = 100,
                                      distance = "spherical")
    sqrt(covariance["x0", "x0"])
  }
)

seconds <- Inf
for (run in 1:2) {
  seconds <- min(seconds, system.time(se <- jobs[[arguments[1]]]())[["elapsed"]])
}
cat(sprintf("%.6f %.12f\n", seconds, se))
