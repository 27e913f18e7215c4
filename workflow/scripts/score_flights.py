from pathlib import Path

from trackwatch.job import job, optional_path, paths

with job(snakemake):
    from trackwatch.flights.score import score_flights

    score_flights(
        paths(snakemake.input.phases),
        month=snakemake.wildcards.month,
        previous=optional_path(snakemake.input.previous),
        previous_waiting=optional_path(snakemake.input.previous_waiting),
        feedback=Path(snakemake.input.feedback),
        settings=snakemake.params.settings,
        verdicts=Path(snakemake.output.verdicts),
        summary=Path(snakemake.output.summary),
        state=Path(snakemake.output.state),
        waiting=Path(snakemake.output.waiting),
    )
