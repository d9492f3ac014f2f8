# A stratified, clustered survey. The first table has the shape of a health survey's prevalence
# table, and the second that of a medical journal's crude and adjusted odds ratios.
title: High cholesterol among adults in the United States, 2009–2010
data:
  file: data/nhanes.csv
  survey: {weights: WTMEC2YR, strata: SDMVSTRA, psu: SDMVPSU}
  # Children stay in the design, and the adults are a subpopulation.
  where: {condition: 'agecat != "(0,19]"', label: adults aged 20 and over}
  source: National Health and Nutrition Examination Survey, National Center for Health Statistics.

variables:
  HI_CHOL: High total cholesterol
  WTMEC2YR: Examination weight
  RIAGENDR: {label: Sex, type: categorical, levels: {1: Men, 2: Women}}
  agecat:
    label: Age
    levels: {"(19,39]": 20 to 39, "(39,59]": 40 to 59, "(59,Inf]": 60 and over}
  race:
    label: Race and origin
    type: categorical
    base: 2
    levels: {2: White, 3: Black, 1: Hispanic, 4: Other}

defaults: {outcome: HI_CHOL, estimators: [logit]}
models:
  cells: {regressors: [agecat*RIAGENDR]}
  age: {regressors: [agecat]}
  sex: {regressors: [RIAGENDR]}
  race: {regressors: [race]}
  adjusted: {label: Adjusted, regressors: [agecat, RIAGENDR, race]}
  by_sex:
    regressors: [agecat, race]
    split: {Men: RIAGENDR == 1, Women: RIAGENDR == 2}

quantities:
  prevalence: {type: predictions, by: [agecat, RIAGENDR], models: [cells]}
  odds: {type: odds_ratios, models: [age, sex, race, adjusted]}
  effects: {type: effects, of: [agecat], models: [by_sex]}
  gap:
    type: difference
    between: [by_sex.Men, by_sex.Women]
    quantity: effects
    label: Women less men

tables:
  prevalence:
    title: Percentage with high total cholesterol, by age and sex
    quantity: prevalence
    down: agecat
    across: RIAGENDR
    units: points
    digits: 1
    statistics: []
  odds:
    title: Odds of high total cholesterol
    quantity: odds
    columns: [{label: Crude, models: [age, sex, race]}, adjusted]
    cell: "{estimate} ({low}, {high})"
    digits: 2
    stars: false
    statistics: [n]
  by_sex:
    title: Age and high total cholesterol, by sex
    models: [by_sex]
    panels: [{quantity: effects, units: points}, {quantity: gap, units: points}]
    digits: 1
    statistics: [n]
