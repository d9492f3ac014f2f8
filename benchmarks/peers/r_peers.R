# Times one R peer, and prints its seconds, estimate and error.
# Usage: Rscript r_peers.R PEER FOLDER SETTINGS_AS_JSON
arguments <- commandArgs(TRUE)
job <- jsonlite::fromJSON(arguments[3])
columns <- readLines(file.path(arguments[2], "names.txt"))
data_file <- file.path(arguments[2], "data.bin")
values <- readBin(data_file, "double", file.size(data_file) / 8)
frame <- as.data.frame(matrix(values, ncol = length(columns)))
rm(values)
names(frame) <- columns
for (id in intersect(c("firm", "worker", "year", "region", "person"), columns)) {
  frame[[id]] <- as.integer(frame[[id]])
}
if (isTRUE(job$text_ids)) frame$firm <- paste0("firm-", frame$firm)

written <- function(terms = job$regressors, after = "") {
  terms <- sub("age^2", "I(age^2)", terms, fixed = TRUE)
  as.formula(paste(job$outcome, "~", paste(terms, collapse = " + "), after))
}

fixest_fit <- function(terms, absorbed) {
  effects <- if (length(absorbed)) paste("|", paste(absorbed, collapse = " + ")) else ""
  formula <- written(terms, after = effects)
  fit <- if (job$estimator %in% c("lpm", "ols")) {
    fixest::feols(formula, frame, cluster = job$se$cluster)
  } else {
    fixest::feglm(formula, frame, binomial(job$estimator), cluster = job$se$cluster)
  }
  c(coef(fit)["x0"], fixest::se(fit)["x0"])
}

# Absorbing the factor is fixest's fastest way to the slopes, though it gives no errors for the
# levels.
fixest_absorbing <- function(terms) fixest_fit(setdiff(terms, "factor(region)"), "region")

peers <- list(
  fixest = function() fixest_fit(job$regressors, job$absorb),
  fixest_absorbing = function() fixest_absorbing(job$regressors),
  fixest_models = function() lapply(job$models, fixest_fit, NULL)[[length(job$models)]],
  AER = function() {
    upper <<- if (is.null(job$limits$upper)) Inf else job$limits$upper
    fit <- if (is.null(job$weights)) {
      AER::tobit(written(), left = 0, right = upper, data = frame)
    } else {
      AER::tobit(written(), left = 0, right = upper, data = frame, weights = weight)
    }
    c(coef(fit)["x0"], sqrt(sandwich::vcovCL(fit, cluster = frame$firm)["x0", "x0"]))
  },
  clogit = function() {
    fit <- clogit(written(after = "+ strata(person)"), frame)
    c(coef(fit)["x0"], sqrt(vcov(fit)["x0", "x0"]))
  }
)

suppressMessages({
  library(survival)
  fixest::setFixest_nthreads(job$threads)
  fixest::setFixest_notes(FALSE)
  loadNamespace("AER")
}) |> invisible()
times <- c()
while (length(times) < 3 && sum(times) < job$patience) {
  times <- c(times, system.time(numbers <- peers[[arguments[1]]]())[["elapsed"]])
}
cat(min(times), format(unname(numbers), digits = 12), "\n")
