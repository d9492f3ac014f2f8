# snakemake --profile profiles/slurm
# Needs regbook's `slurm` extra, and a project folder and Python environment that the nodes can see.
executor: slurm
jobs: 100
retries: 1                # the second attempt asks for twice the memory and time
latency-wait: 60          # a shared file system shows new files late
local-cores: 2            # rendering stays on the machine where Snakemake runs
slurm-pass-command-as-script: true   # so that no shell on the way reads a path as code

# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
