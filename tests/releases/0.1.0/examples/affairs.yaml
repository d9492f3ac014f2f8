# Answers above 3 are bands, so the count is treated as censored at 4 as well as at 0.
title: Extramarital affairs, censored on both sides
data:
  file: data/affairs.csv
  source: A Psychology Today survey of 1969, from Fair (1978).

variables:
  affairs: Affairs last year
  age: Age
  yearsmarried: Years married
  religiousness: Religiousness (1 to 5)
  occupation: Occupation (1 to 7)
  rating: Happiness of marriage (1 to 5)

defaults:
  outcome: affairs
  regressors: [age, yearsmarried, religiousness, occupation, rating]
  estimators: [tobit]
  se: classical

models:
  one_limit: {label: Censored at 0, limits: {lower: 0}}
  two_limits: {label: Censored at 0 and 4, limits: {lower: 0, upper: 4}}
