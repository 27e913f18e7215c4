"""The `trackwatch` command."""

import argparse
import json
import shlex
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from trackwatch.errors import FileError, TrackwatchError

STUDIES = ("track", "flights")

_STARTER = """\
# Paths are relative to this file. docs/configuration.md has every setting.
results: results

track:
  # Searched recursively; one column or channel for each measurement area.
  recordings: {recordings}
  # timezone: Europe/Oslo     # The site's: for times without an offset, and for months.
  # sample_rate_hz: 1000      # Only for files without a time column.
  # chainage: chainage.csv    # Columns: area, chainage_m.
  # A feedback.csv beside this file is read by itself. Columns: area, verdict, date.

# The track paper's experiments, on the recordings above.
# paper:
#   areas: [A, B]
#   damaged_since: 2026-03-15

# Monthly clustering of flights. Without track recordings, remove the track section.
# flights:
#   recordings: flights
#   parameters: [alt, gspeed]
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = _parser().parse_args(argv)
    try:
        status: int = arguments.command(arguments)
    except TrackwatchError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="trackwatch",
        description="Find the track that needs inspection, and cluster flights, month by month.",
    )
    parser.add_argument("--version", action="version", version=version("trackwatch"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: object, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(command=command)
        return added

    init = add("init", _init, "Write a config.yaml for your own recordings.")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--recordings", type=Path, help="their folder (default: DIR/recordings)")

    run = add("run", _run, "Bring the results up to date, on all cores.")
    run.add_argument("config", type=Path, metavar="CONFIG", help="the config file, or its folder")
    run.add_argument(
        "options",
        nargs=argparse.REMAINDER,
        metavar="SNAKEMAKE_ARGS",
        help="such as --dry-run, --cores 4 or --profile slurm",
    )

    inspect = add("inspect", _inspect, "Say how a file is understood.")
    inspect.add_argument("files", type=Path, nargs="+", metavar="FILE")
    inspect.add_argument("--config", type=Path, help="read with this config's settings")
    inspect.add_argument("--study", choices=STUDIES, help="whose settings, if it has both")

    forget = add("forget", _forget, "Delete the history of archived months.")
    forget.add_argument("config", type=Path, metavar="CONFIG")
    forget.add_argument("months", nargs="+", metavar="MONTH", help="such as 2026-03")
    forget.add_argument("--study", choices=STUDIES, help="whose months, if both have them")
    return parser


def _config_file(given: Path) -> Path:
    return (given / "config.yaml" if given.is_dir() else given).absolute()


def _init(arguments: argparse.Namespace) -> int:
    config: Path = arguments.folder / "config.yaml"
    recordings: Path = arguments.recordings or arguments.folder / "recordings"
    setting = "recordings"
    if arguments.recordings:
        setting = json.dumps(str(recordings.absolute()), ensure_ascii=False)
    if config.exists():
        raise FileError(config, "is there already. Edit it, or name another folder.")
    try:
        (config.parent if arguments.recordings else recordings).mkdir(parents=True, exist_ok=True)
        config.write_text(_STARTER.format(recordings=setting), encoding="utf-8")
    except OSError as error:
        raise FileError(config, f"{error.strerror}. Name another folder.") from None
    print(f"Wrote {config}. With your recordings in {recordings}, run:")
    print(f"  trackwatch run {shlex.quote(str(config))}")
    return 0


def _run(arguments: argparse.Namespace) -> int:
    from trackwatch.launch import launch

    return 0 if launch(_config_file(arguments.config), arguments.options) else 1


def _inspect(arguments: argparse.Namespace) -> int:
    from trackwatch.config import load_config
    from trackwatch.recordings.inspection import describe_file
    from trackwatch.recordings.settings import ReadSettings

    settings = ReadSettings()
    if arguments.config:
        studies = load_config(_config_file(arguments.config)).studies
        study = arguments.study or next(iter(studies))
        if study not in studies:
            raise FileError(arguments.config, f"has no {study} section.")
        settings = studies[study]
    status = 0
    for file in arguments.files:
        try:
            print(describe_file(file, settings))
        except FileError as error:
            print(f"Error: {error}", file=sys.stderr)
            status = 1
    return status


def _forget(arguments: argparse.Namespace) -> int:
    from contextlib import chdir

    from trackwatch.config import load_config
    from trackwatch.planning.run import Run
    from trackwatch.planning.tidy import forget_months

    config_file = _config_file(arguments.config)
    config = load_config(config_file)
    with chdir(config_file.parent):
        run = Run(config, config_file)
        run.lock()
        forget_months(run, arguments.months, arguments.study)
    print(f"Forgot {', '.join(arguments.months)}. The next run redoes the months that follow.")
    return 0
