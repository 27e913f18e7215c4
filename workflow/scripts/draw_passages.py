from pathlib import Path

from trackwatch.job import job

with job(snakemake):
    from trackwatch.paper.draw import draw_passages
    from trackwatch.paper.sources import PaperPlan

    track = snakemake.params.track
    draw_passages(
        PaperPlan.model_validate_json(Path(snakemake.params.plan).read_bytes()),
        root=track.recordings,
        reading=track,
        standard=track.standard,
        settings=snakemake.params.settings,
        kept=Path(snakemake.params.kept),
        draw=Path(snakemake.output.draw),
        reach=Path(snakemake.output.reach),
    )
