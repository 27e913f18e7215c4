from pathlib import Path

from trackwatch.job import job, paths

with job(snakemake):
    from trackwatch.flights.publish import publish_flights

    publish_flights(
        paths(snakemake.input.verdicts),
        summaries=paths(snakemake.input.summaries),
        months=snakemake.params.months,
        settings=snakemake.params.settings,
        folder=Path(snakemake.params.folder),
        all_verdicts=Path(snakemake.output.verdicts),
        summary=Path(snakemake.output.summary),
        skipped=Path(snakemake.output.skipped),
    )
