# An ordered outcome and a count. Answers of 7 and 12 affairs stand for bands, so only the mean is modelled with confidence.
title: Happiness of marriage, and affairs
data:
  file: data/affairs.csv
  source: A Psychology Today survey of 1969, from Fair (1978).

variables:
  rating:
    label: Happiness of marriage
    levels: {1: Very unhappy, 2: Unhappy, 3: Average, 4: Happy, 5: Very happy}
  affairs: Affairs last year
  age: Age
  yearsmarried: Years married
  children: Has children
  religiousness: Religiousness (1 to 5)
  education: Years of schooling

defaults:
  regressors: [age, yearsmarried, children, religiousness, education]

models:
  happiness: {outcome: rating, estimators: [ordered_logit], se: classical}
  affairs: {outcome: affairs, estimators: [ols, poisson, negative_binomial]}

quantities:
  effects: {type: effects}
  ratios: {type: rate_ratios}

tables:
  happiness:
    title: Ordered logit of the happiness of a marriage
    models: [happiness]
  happiness_effects:
    title: Average effects on the chance of each answer
    models: [happiness]
    quantity: effects
    across: category
    units: points
  affairs:
    title: The number of affairs
    models: [affairs]
    panels: [effects, ratios]

figures:
  happiness: {type: curve, of: yearsmarried, models: [happiness]}
