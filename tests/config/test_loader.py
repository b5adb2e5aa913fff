import glob
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from benchmarks.fuzz_config import fuzz
from streameval.config import Config, ConfigError, load_config
from streameval.events import read_classes
from streameval.times import DAY


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "alerts:\nmodels:\nlimits:\n"])
def test_an_empty_config_is_the_defaults(load, text):
    assert load(text) == load_config(None)
    assert [window.name for window in load(text).model("any").windows] == ["5m", "1h", "24h"]


def test_scalars_are_typed_by_the_schema(load):
    words = ("NO", "010", "1.10", "yes", "1e3", "0x1F", "2027-01-04", "12:30", ".inf")
    config = load(f"models:\n  007: {{classes: [{', '.join(words)}, 'null'], bins: 064}}")
    assert config.model("007").classes == (*words, "null")
    assert config.model("007").bins == 64


def test_a_mapping_may_hold_python_and_numpy_values():
    config = load_config(
        {
            "models": {
                1: {"positive": True, "negative": [False, -1], "threshold": np.float32(0.25)},
                "b": {"classes": np.array([3, 1, 2]), "reference": Path("good.csv")},
            }
        }
    )
    binary = config.model("1")
    assert (binary.positive, binary.negative, binary.cut_off) == (("true",), ("false", "-1"), 0.25)
    assert config.model("b").classes == ("3", "1", "2")
    assert config.model("b").reference == Path.cwd() / "good.csv"


def test_mistakes_in_a_mapping_name_their_key():
    with pytest.raises(ConfigError, match=r"^config: defaults.slice: unknown key; did you mean"):
        load_config({"defaults": {"slice": "a"}})
    with pytest.raises(ConfigError, match="windows: expected text or a number, not object"):
        load_config({"windows": object()})
    endless = {}
    endless["defaults"] = endless
    with pytest.raises(ConfigError, match="nested deeper"):
        load_config(endless)


def test_a_model_overlays_the_defaults(load):
    config = load(
        """
        windows: 1h
        fields: {score: p, label: y}
        defaults: {threshold: 0.7, positive: a, negative: b, join: {wait: 2d}}
        models:
          bare:
          own: {fields: {score: q}, threshold: null, join: {default_label: b}}
          many: {classes: [x, y]}
        """
    )
    assert config.model("bare") == config.model("unlisted")
    own, many = config.model("own"), config.model("many")
    assert (own.fields.score, own.fields.label, own.cut_off) == ("q", "y", 0.5)
    assert own.label_delay(own.windows[0]) == 2 * DAY
    assert (many.positive, many.negative, many.threshold) == ((), (), None)


def test_a_cohort_may_be_as_old_as_the_wait(load):
    assert load("windows: 24h after 30d").windows[0].delay == 30 * DAY


@pytest.mark.parametrize(
    ("label", "index"), [("0", 0), ("NO", 0), ("False", 0), ("0.0", 0), ("1.0", 1), ("Yes", 1)]
)
def test_a_default_label_that_loads_is_one_that_the_decoder_reads(load, label, index):
    model = load(f"defaults: {{join: {{default_label: {label}}}}}").model(None)
    assert read_classes(pl.Series([model.join.default_label]), model).item() == index


def test_anchors_and_merge_keys(load):
    config = load(
        """
        models:
          a: &a {bins: 32, threshold: 0.1}
          b: &b {bins: 64, slices: &slices [x]}
          c: {threshold: 0.3, <<: [*a, *b]}
          d: {slices: *slices}
        """
    )
    merged = config.model("c")
    assert (merged.bins, merged.threshold, merged.slices) == (32, 0.3, (("x",),))
    assert config.model("d").slices == (("x",),)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(load, encoding):
    assert "é" in load("models:\r\n  é:\r\n".encode(encoding)).models


def test_paths_are_relative_to_the_file(tmp_path, monkeypatch):
    folder = tmp_path / "team[1]"
    folder.mkdir()
    (folder / "a.jsonl").touch()
    (folder / "c.yaml").write_text(
        "defaults: {reference: good.csv}\n"
        "tls: {cert_file: /etc/cert.pem, key_file: ~/key.pem}\n"
        "sources: [{type: file, path: '*.jsonl'}]"
    )
    monkeypatch.chdir(tmp_path)
    config = load_config("team[1]/c.yaml")
    assert config.model(None).reference == folder / "good.csv"
    assert config.tls.cert_file == Path("/etc/cert.pem")
    assert config.tls.key_file == Path.home() / "key.pem"
    assert glob.glob(config.sources[0].path) == [str(folder / "a.jsonl")]  # noqa: PTH207


def test_a_file_that_cannot_be_read(tmp_path):
    with pytest.raises(ConfigError, match=r"absent\.yaml: cannot read the config: No such file"):
        load_config(tmp_path / "absent.yaml")


def test_higher_layers_can_name_a_line(load):
    config = load("alerts:\n- name: A\n  metric: recal\n  window: 1h\n  below: 1")
    assert str(config.error(("alerts", 0, "metric"), "no")).endswith(":3: alerts[0].metric: no")
    assert str(config.error(("alerts", 0, "model"), "no")).endswith(":2: alerts[0].model: no")


def test_the_size_limit(load, refusal):
    assert load("windows: 1h\n#".ljust(1 << 20)).windows[0].name == "1h"
    assert refusal("#".ljust((1 << 20) + 1)) == " a config is at most 1 MiB"


@pytest.mark.parametrize("opening", ["[", "{a: ", "- "])
def test_deep_nesting_is_refused(refusal, opening):
    assert refusal(opening * 200_000) == "1: nested deeper than the limit of 20"


@pytest.mark.parametrize(
    ("first", "next_level"),
    [("x", "[{}]"), ("x" * 500_000, "[{}]"), ("{a: 1}", "{{<<: [{}], b: [{}]}}")],
    ids=["values", "text", "merges"],
)
def test_an_alias_bomb_is_refused(refusal, first, next_level):
    levels = [f"k0: &k0 {first}"]
    for level in range(1, 10):
        aliases = ", ".join([f"*k{level - 1} "] * 10)
        levels.append(f"k{level}: &k{level} " + next_level.format(aliases, aliases))
    assert "with its aliases written out" in refusal("\n".join(levels))


def test_the_stored_form_keeps_what_each_model_inherits(load):
    config = load(
        """
        windows: [90m, 5000 events]
        defaults: {threshold: 0.7, slices: [a, [a, b]]}
        models: {own: {threshold: null}, heir: {bins: 32, positive: ["$${X}"], negative: b}}
        alerts: [{name: A, metric: f1, window: 90m, drop: 0.1, baseline: 7d ago, for: 1500ms}]
        limits: {max_record_bytes: 2KiB}
        """
    )
    restored = Config.from_stored(config.stored())
    assert restored == config
    assert [restored.model(name).cut_off for name in ("own", "heir")] == [0.5, 0.7]


def test_a_second_of_fuzzing():
    counts = fuzz(seconds=1)
    assert counts["failed"] == 0
    assert min(counts["loaded"], counts["refused"]) > 0
