import os

import pytest

from trackwatch.errors import FileError
from trackwatch.planning import index as index_module
from trackwatch.planning.index import index_recordings
from trackwatch.recordings import read


def found(site):
    index = index_recordings(site.run, "track")
    return {entry.path: entry for entry in index.entries}, index.skipped


def test_only_new_files_are_opened(site, monkeypatch):
    site.record("a.csv", "2026-01-05")
    found(site)
    site.record("b.csv", "2026-01-06")
    opened, survey = [], read.survey
    monkeypatch.setattr(read, "survey", lambda path, s: opened.append(path.name) or survey(path, s))
    entries, _ = found(site)
    assert opened == ["b.csv"]
    assert entries["a.csv"].start_s == 1767571200
    assert entries["a.csv"].channels == ("A",)


@pytest.mark.parametrize("hashed_bytes", [0, 10**6], ids=["large", "small"])
def test_a_replacement_of_the_same_size_and_age_is_seen(site, monkeypatch, hashed_bytes):
    monkeypatch.setattr(index_module, "HASHED_BYTES", hashed_bytes)
    path = site.record("a.csv", "2026-01-05")
    before, status = found(site)[0], path.stat()
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        site.record("a.csv", "2026-01-05", value=2)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size
    assert found(site)[0]["a.csv"].fingerprint != before["a.csv"].fingerprint


def test_workers_make_the_same_index(site, monkeypatch):
    for day in range(1, 5):
        site.record(f"{day}.csv", f"2026-01-0{day}")
    (site.raw / "empty.csv").touch()
    serial = found(site)
    (site.run.work / "index/track.json").unlink()
    monkeypatch.setattr(index_module, "_TRIAL_S", -1)
    monkeypatch.setattr(index_module, "_SERIAL_S", -1)
    object.__setattr__(site.run, "cores", 2)
    assert found(site) == serial


def test_the_projects_own_files_are_not_recordings(site):
    site.configure("track: {recordings: ., chainage: km.csv}\nflights: {recordings: raw/air}")
    for name in ("a.csv", "air/flight.csv", ".hidden.csv", "../km.csv", "../results/x.csv"):
        site.record(name)
    site.record("../old-results/skipped.csv").with_name(".trackwatch").touch()
    entries, skipped = found(site)
    assert (list(entries), skipped) == (["raw/a.csv"], {})


def test_links_are_followed_once_and_odd_files_are_listed(site):
    site.record("../elsewhere/a.csv")
    (site.raw / "linked").symlink_to(site.folder / "elsewhere")
    (site.raw / "loop").symlink_to(site.raw)
    (site.raw / "broken.csv").symlink_to("nowhere")
    (site.raw / "empty.csv").touch()
    entries, skipped = found(site)
    assert list(entries) == ["linked/a.csv"]
    assert set(skipped) == {"broken.csv", "empty.csv"}


def test_a_missing_folder_is_an_error(site):
    site.raw.rmdir()
    with pytest.raises(FileError, match=r"no such folder.*mounted"):
        found(site)
