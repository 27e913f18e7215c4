from pathlib import Path

from trackwatch.job import job

with job(snakemake):
    from trackwatch.flights.compare import compare_updates
    from trackwatch.report.flights_comparison import write_comparison

    months = Path(snakemake.output.months)
    compare_updates(Path(snakemake.input.verdicts), settings=snakemake.params.settings, out=months)
    write_comparison(months, table=Path(snakemake.output.table), png=Path(snakemake.output.png))
