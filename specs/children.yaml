# Does a third child keep a mother from working? Parents of two boys or two girls more often have one.
title: Family size and mothers’ work
data:
  file: data/labsup.csv.gz
  source: 1980 Census, the Black and Hispanic mothers in Angrist and Evans (1998), as distributed with Wooldridge's textbook.

variables:
  worked: Worked last year
  morekids: More than two children
  samesex: First two of the same sex
  nonmomi: Other family income
  educ: Years of schooling
  age: Age
  black: Black
  hispan: Hispanic

controls:
  background: [nonmomi, educ, age, age^2, black, hispan]

defaults:
  outcome: worked
  regressors: [morekids]
  controls: [background]

models:
  exogenous: {label: Exogenous, estimators: [lpm, probit]}
  instrumented:
    label: Instrumented
    estimators: [lpm, bivariate_probit]
    endogenous: [morekids]
    instruments: [samesex]
  reduced: {estimators: [lpm], regressors: [samesex]}

quantities:
  effects: {type: effects, of: [morekids], models: [exogenous, instrumented]}
  ar: {type: weak_iv, label: Anderson–Rubin}

tables:
  # The comparison in chapter 15 of Wooldridge's graduate text.
  main:
    title: The effect of a third child on a mother’s work
    models: [exogenous, instrumented]
    panels:
      - {quantity: coefficients, rows: [morekids, (rho)]}
      - {quantity: effects, title: Average effect on the probability}
    statistics: [n, first_stage_f, exogeneity_chi2]
  stages:
    title: Least squares, the first stage, the reduced form and two-stage least squares
    quantity: coefficients
    columns: [exogenous.lpm, instrumented.lpm.first_stage, reduced, instrumented.lpm]
    headings: [outcome, estimator, number]
    uncertainty: [se, ar.ci]
    rows: [morekids, samesex]
    statistics: [n, first_stage_f]
