from datetime import UTC, datetime

import pytest

from trackwatch.config import load_config
from trackwatch.planning.index import index_recordings
from trackwatch.planning.months import plan_months
from trackwatch.planning.run import Run
from trackwatch.planning.tidy import remove_vanished_months, settle_history
from trackwatch.recordings.listing import Listing


class Site:
    """A project whose jobs are played by touching their outputs."""

    def __init__(self, folder):
        self.folder = folder
        self.raw = folder / "raw"
        self.raw.mkdir()
        self.configure("track: {recordings: raw}")

    def configure(self, text):
        (self.folder / "config.yaml").write_text(text)
        self.run = Run(load_config(self.folder / "config.yaml"), self.folder / "config.yaml")

    def record(self, name, start=None, seconds=10, value=1):
        """Write a small recording. Without `start`, its time counts from zero."""
        start_s = datetime.fromisoformat(start).replace(tzinfo=UTC).timestamp() if start else 0
        rows = [f"{start_s + seconds * k / 20:.3f},{value}.{k * 7 % 10}\n" for k in range(20)]
        path = self.raw / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("time,A\n" + "".join(rows))
        return path

    def plan(self, recipe="one"):
        index = index_recordings(self.run, "track")
        return plan_months(self.run, "track", index, recipe=recipe, products=["out"], join=True)

    def complete(self, recipe="one"):
        chain = self.plan(recipe)
        remove_vanished_months(self.run, {"track": chain})
        for month in chain.months:
            for file in chain.files(month, "out"):
                (self.folder / file).touch()
        settle_history(self.run)
        return chain

    def listed(self, chain, month):
        listings = (Listing.read(self.folder / f) for f in chain.files(month, "listing.json"))
        return [name for listing in listings for name in listing.files]


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Site(tmp_path)
