from pathlib import Path

from trackwatch.job import job, raw_files_needed

with job(snakemake):
    from trackwatch.track.cut import cut_passages

    listing, settings = Path(snakemake.input.listing), snakemake.params.settings
    with raw_files_needed(listing, settings.recordings):
        cut_passages(
            listing,
            settings=settings,
            outlines=Path(snakemake.output.outlines),
            silences=Path(snakemake.output.silences),
            skipped=Path(snakemake.output.skipped),
        )
