data: data/mroz.csv
variables: {educ: Years of schooling}
models:
  work: {outcome: hours, limits: {lower: 0}, regressors: [educ, kidslt6], estimators: [probit, tobit]}
  wage: {outcome: lwage, regressors: [educ], selection: {outcome: inlf, regressors: [educ, kidslt6]}, estimators: [heckman]}
quantities:
  effects: {type: effects, of: [educ], models: [work]}
  schooling: {type: predictions, at: {educ: [12, 16]}, models: [work]}
  people: {type: summary, of: [educ]}
tables:
  main: {quantity: effects}
