# Times one job of benchmarks/instruments.py, and prints its seconds, estimate and error.
# Usage: Rscript instruments.R JOB DATA_FILE THREADS COLUMN...
arguments <- commandArgs(TRUE)
columns <- arguments[-(1:3)]
values <- readBin(arguments[2], "double", file.size(arguments[2]) / 8)
frame <- setNames(as.data.frame(matrix(values, ncol = length(columns))), columns)
rm(values)
fixest::setFixest_nthreads(as.integer(arguments[3]))
fixest::setFixest_notes(FALSE)

two_stage <- function(effects, errors) {
  formula <- paste("y ~", paste0("w", 0:9, collapse = " + "), effects, "| x ~ z1 + z2")
  fit <- fixest::feols(as.formula(formula), frame, vcov = errors)
  c(coef(fit)["fit_x"], fixest::se(fit)["fit_x"])
}

# The regression that etwfe builds, and the two calls that its emfx makes.
staggered <- function() {
  frame$treated <- as.numeric(frame$start > 0 & frame$year >= frame$start)
  frame$cell <- ifelse(frame$treated == 1, 100 * frame$start + frame$year, 0)
  frame$event_time <- frame$year - frame$start
  fit <- fixest::feols(
    y ~ x + i(start, ref = 0) + i(year, ref = 1) + i(start, x, ref = 0) + i(year, x, ref = 1) +
      treated:i(cell, ref = 0) + treated:i(cell, x, ref = 0),
    frame,
    cluster = ~unit
  )
  rows <- frame[frame$treated == 1, ]
  average <- function(by) {
    marginaleffects::avg_comparisons(fit, variables = "treated", newdata = rows, by = by)
  }
  overall <- average(TRUE)
  average("event_time")
  c(overall$estimate, overall$std.error)
}

job <- switch(arguments[1],
  robust = function() two_stage("", "hetero"),
  absorbed = function() two_stage("| firm + year", ~firm),
  staggered = staggered
)
invisible(loadNamespace("marginaleffects"))
times <- c()
while (length(times) < 5 && sum(times) < 8) {
  times <- c(times, system.time(found <- job())[["elapsed"]])
}
cat(min(times), sprintf("%.12g", found), "\n")
