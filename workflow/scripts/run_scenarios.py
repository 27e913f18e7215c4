from pathlib import Path

from trackwatch.job import job

with job(snakemake):
    from trackwatch.paper.scenarios import run_scenarios

    run_scenarios(
        Path(snakemake.input.draw),
        n_components=snakemake.params.n_components,
        false_alarm_rate=snakemake.params.false_alarm_rate,
        simulated=snakemake.params.simulated,
        fits=Path(snakemake.output.fits),
        folder=Path(snakemake.output.summary).parent,
    )
