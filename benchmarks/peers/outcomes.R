# Times one R peer of outcomes.py, and prints its seconds, first coefficient and error.
# Usage: Rscript outcomes.R PEER FOLDER COLUMN...
arguments <- commandArgs(TRUE)
columns <- arguments[-(1:2)]
data_file <- file.path(arguments[2], "data.bin")
values <- readBin(data_file, "double", file.size(data_file) / 8)
frame <- setNames(as.data.frame(matrix(values, ncol = length(columns))), columns)
frame$grade <- factor(frame$grade)

written <- function(outcome, after = "") {
  as.formula(paste(outcome, "~", paste(grep("^x", columns, value = TRUE), collapse = " + "), after))
}

peers <- list(
  "MASS::polr" = function() MASS::polr(written("grade"), frame, Hess = TRUE),
  "fixest::fenegbin" = function() fixest::fenegbin(written("spread"), frame, vcov = "iid"),
  "survival::survreg" = function() {
    bounds <- "survival::Surv(low, high, type = 'interval2')"
    survival::survreg(written(bounds), frame, dist = "gaussian")
  },
  "fixest::fepois" = function() {
    plain <- fixest::ssc(K.adj = FALSE)
    fixest::fepois(written("count", "| firm + market"), frame, vcov = "iid", ssc = plain)
  }
)

invisible(loadNamespace(sub("::.*", "", arguments[1])))
if (startsWith(arguments[1], "fixest")) fixest::setFixest_nthreads(parallel::detectCores())
seconds <- system.time({
  fit <- peers[[arguments[1]]]()
  numbers <- c(coef(fit)["x0"], sqrt(vcov(fit)["x0", "x0"]))
})["elapsed"]
cat(sprintf("%.12g", c(seconds, numbers)), "\n")
