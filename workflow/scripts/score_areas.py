from pathlib import Path

from trackwatch.job import job, optional_path, paths

with job(snakemake):
    from trackwatch.track.score import score_areas

    score_areas(
        paths(snakemake.input.outlines),
        links=Path(snakemake.input.links),
        areas=snakemake.params.areas,
        previous=optional_path(snakemake.input.previous),
        previous_line=optional_path(snakemake.input.previous_line),
        feedback=Path(snakemake.input.feedback),
        settings=snakemake.params.settings,
        scores=Path(snakemake.output.scores),
        waveforms=Path(snakemake.output.waveforms),
        state=Path(snakemake.output.state),
    )
