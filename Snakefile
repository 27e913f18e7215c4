# trackwatch: from recordings to results/report.html. See docs/architecture.md.


include: "workflow/rules/common.smk"


rule all:
    """Everything that the config's sections ask for."""
    input:
        RESULTS / "report.html",


if CONFIG.track:

    include: "workflow/rules/track.smk"


if CONFIG.paper:

    include: "workflow/rules/paper.smk"


if CONFIG.flights:

    include: "workflow/rules/flights.smk"


include: "workflow/rules/report.smk"
