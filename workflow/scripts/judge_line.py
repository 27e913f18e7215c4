from pathlib import Path

from trackwatch.job import job, optional_path, paths

with job(snakemake):
    from trackwatch.track.judge import judge_line

    judge_line(
        paths(snakemake.input.scores),
        waveforms=paths(snakemake.input.waveforms),
        silences=paths(snakemake.input.silences),
        trains=Path(snakemake.input.trains),
        areas=snakemake.params.areas,
        month=snakemake.wildcards.month,
        previous=optional_path(snakemake.input.previous),
        feedback=Path(snakemake.input.feedback),
        settings=snakemake.params.settings,
        passages=Path(snakemake.output.passages),
        areas_csv=Path(snakemake.output.areas),
        findings=Path(snakemake.output.findings),
        trains_csv=Path(snakemake.output.trains),
        evidence=Path(snakemake.output.evidence),
        state=Path(snakemake.output.state),
    )
