title: Names on resumes and callbacks
data:
  file: data/resumes.csv
  source: A field experiment in Boston and Chicago by Bertrand and Mullainathan (2004).

variables:
  received_callback: Callback
  race: {label: Name, levels: {black: Black-sounding, white: White-sounding}}
  gender: {label: Sex, levels: {f: Female, m: Male}}
  years_experience: Years of experience
  college_degree: College degree
  honors: Honors
  job_ad_id: job ad

controls:
  resume: [college_degree, honors]
  skills: [computer_skills, special_skills]
  history: [employment_holes, worked_during_school]
  job: [job_city, job_type]

defaults:
  outcome: received_callback
  regressors: [race, gender, years_experience]
  se: {cluster: job_ad_id}

models:
  plain: {label: No controls}
  controlled: {label: With controls, controls: [resume, job]}
  by_sex: {regressors: [race*gender, years_experience], se: {bootstrap: 199, cluster: job_ad_id, seed: 1}, estimators: [logit]}
  robustness: {vary: {controls: [resume, skills, history, job]}}

quantities:
  effects: {type: effects, models: [plain, controlled]}
  name_effect: {type: effects, of: [race], models: [robustness], label: The gap across specifications}
  ratio: {type: predictions, at: {race: [black, white]}, compare: ratio, models: [plain, controlled], label: "Callbacks, white over Black"}
  baseline: {type: outcome_mean, where: race == "black", label: Callback rate of Black names}
  by_sex: {type: effects, of: [race], by: gender, models: [by_sex]}
  sex_gap: {type: effects, of: [race], by: gender, compare: difference, models: [by_sex], label: Men less women}
  odds: {type: odds_ratios, models: [plain, controlled]}
  balance: {type: summary, of: [years_experience, college_degree, honors, gender], by: race}

tables:
  main:
    title: Average effects on callbacks
    quantity: {quantity: effects, units: points}
    statistics: [ratio, baseline, n, clusters]
    labels: {clusters: Job ads}
  by_sex: {title: The effect of a name by sex, quantity: by_sex, statistics: [sex_gap, n]}
  odds: {title: Odds ratios of a callback, quantity: odds, uncertainty: ci}
  balance: {title: Balance of resumes across names, quantity: balance}

figures:
  robustness: {type: specification_curve, quantity: name_effect, title: The callback gap under every choice of controls}
