from pathlib import Path

from trackwatch.job import job

with job(snakemake):
    from trackwatch.report.paper_figures import draw_figures

    draw_figures(
        Path(snakemake.input.draw),
        fits=Path(snakemake.input.fits),
        simulated=snakemake.params.simulated,
        folder=Path(snakemake.output.png[0]).parent,
    )
