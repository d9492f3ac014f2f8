# What the small studies of commands.py do, the usual way in R.
# Usage: Rscript studies.R FOLDER COUNT
suppressMessages({
  library(AER)
  library(marginaleffects)
  library(modelsummary)
})
arguments <- commandArgs(TRUE)
setwd(arguments[1])
dir.create("tables", showWarnings = FALSE)
for (study in seq_len(as.integer(arguments[2])) - 1) {
  data <- read.csv(sprintf("specs/data/study%d.csv", study))
  data$works <- as.integer(data$hours > 0)
  terms <- "~ nwifeinc + educ + exper + I(exper^2) + age + kidslt6 + kidsge6"
  event <- as.formula(paste("works", terms))
  models <- list(
    LPM = lm(event, data),
    Logit = glm(event, binomial("logit"), data),
    Probit = glm(event, binomial("probit"), data),
    Tobit = tobit(
      hours ~ nwifeinc + educ + exper + I(exper^2) + age + kidslt6 + kidsge6,
      data = data
    )
  )
  effects <- lapply(models, avg_slopes, newdata = data)
  for (ending in c("tex", "html")) {
    modelsummary(models, output = sprintf("tables/coefficients%d.%s", study, ending))
    modelsummary(effects, output = sprintf("tables/effects%d.%s", study, ending))
  }
}
cat(unlist(subset(effects$Logit, term == "educ")[c("estimate", "std.error")]), "\n")
