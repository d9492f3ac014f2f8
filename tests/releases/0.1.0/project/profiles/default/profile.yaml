# Snakemake reads this for every build of the project, also on a cluster.
cores: all
keep-going: true          # a broken spec does not stop the others
rerun-incomplete: true    # a killed build is finished by the next one
nolock: true              # the Snakefile takes a lock that a killed build does not leave behind
force-use-threads: true   # or Snakemake would start itself again for every job
scheduler: greedy         # the default starts a solver for every choice of jobs
scheduler-subsample: 32   # keeps that choice quick among hundreds of specs
rerun-triggers: [mtime, params, code, software-env]   # splitting a job differently is no reason to redo it
quiet: [host]
