from pathlib import Path

from trackwatch.job import job

with job(snakemake):
    from trackwatch.paper.severity import measure_severity
    from trackwatch.report.paper_figures import draw_severity

    curves = measure_severity(
        snakemake.params.seed,
        n_components=snakemake.params.n_components,
        false_alarm_rate=snakemake.params.false_alarm_rate,
        table=Path(snakemake.output.table),
    )
    draw_severity(curves, stem=Path(snakemake.output.png).with_suffix(""))
