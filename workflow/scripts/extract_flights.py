from pathlib import Path

from trackwatch.job import job, raw_files_needed

with job(snakemake):
    from trackwatch.flights.extract import extract_flights

    listing, settings = Path(snakemake.input.listing), snakemake.params.settings
    with raw_files_needed(listing, settings.recordings):
        extract_flights(
            listing,
            settings=settings,
            phases=Path(snakemake.output.phases),
            skipped=Path(snakemake.output.skipped),
        )
