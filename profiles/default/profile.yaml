# Snakemake reads this for every build of the project, and it overrules any --profile.
__use_yte__: true
__definitions__:
  - import os, sys
  - has_profile = "SNAKEMAKE_PROFILE" in os.environ or any(word.startswith("--profile") for word in sys.argv)
  - has_jobs = any(word.startswith(("-j", "--jobs")) for word in sys.argv)

# On a cluster this would cap each job's threads at the cores of the login node.
?if not has_profile and not has_jobs:
  cores: all

keep-going: true          # a broken spec does not stop the others
rerun-incomplete: true    # a killed build is finished by the next one
nolock: true              # the Snakefile takes a lock that a killed build does not leave behind
force-use-threads: true   # or Snakemake would start itself again for every job
scheduler: greedy         # the default starts a solver for every choice of jobs
scheduler-subsample: 32   # keeps that choice quick among hundreds of specs
quiet: [host]
