title: Women’s hours, 1975
data:
  file: hours.csv
  where: age <= 60
  missing: {educ: [-9], kids: 99}
  source: Mroz (1987)
variables:
  educ: Années d'école  # a bare label
  mother: {from: kids > 0, label: Has a child, linked: false}
  city: {type: categorical, base: 0, levels: {0: Rural, 1: Urban, 010: no}}
controls:
  household: [income, city]
  region: factor(state)
likelihoods:
  mine:
    loglik: y * log(normal_cdf(xb)) + (1 - y) * log(normal_cdf(-xb))
    scales: {probability: normal_cdf(xb)}
defaults:
  outcome: hours
  limits: {lower: 0, upper: cap}
  regressors: [educ, exper^2, mother]
models:
  short:
  full: {controls: household, se: {cluster: firm}, weights: {sampling: w}, label: Full}
  more:
    extends: full
    add: ["lag(wage, 1)", educ]
    limits: null
    outcome: [works, union]
    estimators: [logit, mine]
    absorb: [state:year]
    where: age > 20
    split: {all: true, women: sex == "f"}
  grid: {vary: {controls: [household, region]}, same_sample_as: full, se: {bootstrap: 99, seed: 3}}
  few: {se: {wild: 999, cluster: state, seed: 1, weights: webb}}
  near: {se: {conley: 50, latitude: lat, longitude: lon}}
  two: {estimators: hurdle, selection: {outcome: works}}
  iv: {endogenous: educ, instruments: [age]}
quantities:
  weak: {type: weak_iv}
  ame: {type: effects, of: [educ, {exper: [5, 10]}], at: means, models: full}
  risk: {type: predictions, at: {educ: [12, 16], city: Urban, others: means}, compare: ratio, scale: p / (1 - p)}
  joint: {type: test, terms: household}
  cv3: {type: errors, se: {jackknife: state}, quantity: ame, terms: educ}
  gap: {type: difference, between: [more.all, more.women]}
  stepdown: {type: adjusted_p, terms: educ, method: romano_wolf, draws: 999, seed: 1}
  shuffled: {type: permutation, of: mother, within: state, cluster: family, draws: 99, seed: 1}
  peak: {type: combination, of: "`(intercept)` / educ"}
  fits: {type: classification, validate: {folds: 5, group: family}}
  new: {type: scores, data: new.csv, keep: id}
  balance: {type: summary, of: age, by: treated, total: true, where: {condition: age > 20, label: adults}}
tables:
  main: {quantity: ame, rows: [educ, {name: exper, multiply: 10}], stars: false, notes: A note.}
  both: {panels: [coefficients, {quantity: ame, units: points}], stars: [0.05, 0.01]}
figures:
  curve: {type: curve, of: educ, by: mother, title: Hours}
  forest: {type: effects, rows: [{heading: Schooling}, {name: educ, label: Years}]}
  events: {type: event_study, of: mother, adoption: 1}
