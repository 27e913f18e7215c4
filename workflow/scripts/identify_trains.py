from pathlib import Path

from trackwatch.job import job, optional_path, paths

with job(snakemake):
    from trackwatch.track.trains import identify_trains

    identify_trains(
        paths(snakemake.input.outlines),
        areas=snakemake.params.areas,
        previous=optional_path(snakemake.input.previous),
        settings=snakemake.params.settings,
        links=Path(snakemake.output.links),
        trains=Path(snakemake.output.trains),
        state=Path(snakemake.output.state),
    )
