# Do laws that widen the right to lethal self-defence deter homicide? 21 states passed one, in different years.
title: Castle doctrine laws and homicide, 2000 to 2010
data:
  file: data/castle.csv
  panel: sid
  time: year
  source: Cheng and Hoekstra (2013), as distributed with Cunningham's Causal Inference, The Mixtape.

variables:
  sid: State
  year: Year
  region: Region
  post: Castle doctrine law
  l_homicide: Log homicide rate
  popwt: Population

controls:
  state_conditions:
    [l_police, unemployrt, poverty, l_income, l_prisoner, l_lagprisoner, blackm_*, whitem_*, l_exp_*]
  state_trends: ["factor(sid):year"]

defaults:
  outcome: l_homicide
  estimators: [ols]
  absorb: [sid, year]

models:
  two_way: {label: Two-way fixed effects, regressors: [post]}
  published:
    extends: two_way
    label: With controls
    absorb: [sid, region:year]
    controls: [state_conditions, state_trends]
    weights: {analytic: popwt}
  not_yet: {label: Against not yet treated, treatment: {start: first_year}}
  never: {label: Against never treated, treatment: {start: first_year, comparison: never}}

quantities:
  overall: {type: treatment_effects, label: Castle doctrine law}
  dynamic: {type: treatment_effects, by: event_time}

tables:
  two_way:
    title: Castle doctrine laws and homicide, by two-way fixed effects
    quantity: coefficients
    models: [two_way, published]
    rows: [post]
    statistics: [n, clusters]
  staggered:
    title: Castle doctrine laws and homicide, allowing effects to differ by cohort and year
    models: [not_yet, never]
    panels: [{quantity: overall, title: Overall}, {quantity: dynamic, title: By years since the law}]

figures:
  event_study: {type: event_study, quantity: dynamic, models: [never]}
