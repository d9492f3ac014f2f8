# A trial with several outcomes, in the shape of a field experiment's main table: one outcome a row,
# with the control mean, the effect, and its p-value before and after adjustment.
title: Small classes in kindergarten and later test scores (Project STAR)
data:
  file: data/star.csv
  source: Project STAR (Word et al. 1990), as distributed with Stock and Watson's textbook.

variables:
  schoolidk: School
  small: {label: Small class, from: 'stark == "small"'}
  girl: {label: Girl, from: 'gender == "female"'}
  free_lunch: {label: Free lunch, from: 'lunchk == "free"'}
  readk: Reading, kindergarten
  mathk: Mathematics, kindergarten
  read1: Reading, grade 1
  math1: Mathematics, grade 1
  read3: Reading, grade 3
  math3: Mathematics, grade 3

# Pupils were assigned to classes at random within their schools.
defaults:
  regressors: [small, girl]
  absorb: [schoolidk]
  estimators: [ols]
  se: {cluster: schoolidk}
models:
  scores: {outcome: [readk, mathk, read1, math1, read3, math3]}
  poverty:
    outcome: readk
    split: {Paid lunch: free_lunch == 0, Free lunch: free_lunch == 1}

quantities:
  control: {type: outcome_mean, where: small == 0, models: [scores]}
  shuffled: {type: permutation, of: small, within: schoolidk, seed: 1, models: [scores]}
  familywise: {type: adjusted_p, terms: [small], method: romano_wolf, seed: 1, models: [scores]}
  q: {type: adjusted_p, terms: [small], method: sharpened, models: [scores]}
  wild: {type: errors, se: {wild: 9999, cluster: schoolidk, seed: 1}, models: [poverty]}
  gap:
    type: difference
    between: [poverty.Paid lunch, poverty.Free lunch]
    terms: [small]

tables:
  main:
    title: Effects of a small kindergarten class on test scores
    models: [scores]
    down: outcome
    across:
      - {name: control, label: Control mean, uncertainty: none, digits: 1}
      - {name: coefficients.small, label: Small class, digits: 2}
      - {name: coefficients.small, label: Unadjusted p, cell: "{p}"}
      - {name: shuffled.small, label: Permutation p, cell: "{p}"}
      - {name: familywise.small, label: Familywise p, cell: "{p}"}
      - {name: q.small, label: Sharpened q, cell: "{p}"}
      - n
  poverty:
    title: Effects on reading in kindergarten, by family income
    models: [poverty]
    rows: [small]
    uncertainty: [se, wild.p]
    digits: 2
    statistics: [{name: gap.small, label: Difference, uncertainty: se}, n]
