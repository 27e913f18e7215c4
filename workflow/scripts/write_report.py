from pathlib import Path

from trackwatch.job import job, optional_path, paths

with job(snakemake):
    from trackwatch.planning.handover import Handover
    from trackwatch.report.page import write_report

    handover = Handover.read(Path(snakemake.input.outcome))
    handover.write_skipped(Path(snakemake.output.unread))
    write_report(
        Path(snakemake.output.report),
        skipped_csv=Path(snakemake.output.skipped),
        track=handover.worth_showing(
            paths(snakemake.input.evidence), paths(snakemake.input.passages)
        ),
        passages=paths(snakemake.input.passages),
        flights=paths(snakemake.input.flights),
        paper=optional_path(snakemake.params.paper),
        skipped=[Path(snakemake.output.unread), *paths(snakemake.input.skipped)],
        notes=handover.notes,
        simulated=handover.simulated,
    )
