# trackwatch run CONFIG --profile slurm, or in a clone: snakemake --profile profiles/slurm
# Each rule works out its own memory and run time. See docs/cluster.md.
executor: slurm
jobs: 100
# For the cheap steps, which run where Snakemake does.
local-cores: 2
# Each retry asks for twice the memory and time.
retries: 2
# How long a node's files may take to show on a network disk.
latency-wait: 60
# Most jobs take about a minute, and the next month waits for them.
slurm-init-seconds-before-status-checks: 10
# sacct says "CANCELLED by <user>", which the plugin (2.8) does not know and waits on for ever.
slurm-status-command: squeue
