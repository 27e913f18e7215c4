import re

from trackwatch.cli import main
from trackwatch.config import load_config


def test_init_writes_a_config_whose_examples_are_valid_too(tmp_path):
    config = tmp_path / "new site/config.yaml"
    assert main(["init", str(config.parent)]) == 0
    assert load_config(config).track.recordings.is_dir()
    config.write_text(re.sub(r"(?m)^( *)# (?= *[a-z_]+:)", r"\1", config.read_text()))
    assert load_config(config).paper.areas == ("A", "B")


def test_init_takes_any_folder_name_and_never_overwrites(tmp_path, capsys):
    recordings = tmp_path / 'a: "b" #{c} 線'
    assert main(["init", str(tmp_path), "--recordings", str(recordings)]) == 0
    assert main(["init", str(tmp_path)]) == 1
    assert "is there already" in capsys.readouterr().err
    assert load_config(tmp_path / "config.yaml").track.recordings == recordings


def test_inspect_reads_with_the_configs_settings_and_goes_on_after_a_bad_file(tmp_path, capsys):
    (tmp_path / "config.yaml").write_text("track: {recordings: ., sample_rate_hz: 250}")
    (tmp_path / "a.csv").write_text("A,B\n" + "0.5,1.5\n0.25,1.75\n0.75,1.25\n" * 100)
    files = [str(tmp_path / name) for name in ("absent.csv", "a.csv")]
    assert main(["inspect", *files, "--config", str(tmp_path)]) == 1
    said = capsys.readouterr()
    assert "absent.csv" in said.err
    assert "2 channels" in said.out and "250" in said.out


def test_run_names_a_missing_config_and_creates_nothing(tmp_path, capsys):
    assert main(["run", str(tmp_path / "typo/config.yaml")]) == 1
    assert "trackwatch init" in capsys.readouterr().err
    assert not (tmp_path / "typo").exists()
