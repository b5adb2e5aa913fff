"""Fuzz the config loader: python -m benchmarks.fuzz_config [SECONDS] [FIRST_SEED]

A damaged config must either raise a ConfigError that names its line and no secret, or load and
come back the same from its stored form. Each seed is one case, so a failure can be run again.
"""

import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import yaml

from benchmarks.figure import at_most
from streameval.config import Config, ConfigError, load_config

SECRET = "hunter2hunter2"
SAMPLE = f"""\
windows: [5m, 1h, 24h, 5000 events]
timezone: UTC
fields: &fields {{score: "output.proba[1]", id: [shop, order]}}
defaults: &base
  threshold: 0.5
  slices: [country, [country, device]]
models:
  fraud:
    <<: *base
    fields: *fields
    positive: [fraud]
    negative: ok
    value: {{true_positive: 90}}
    reference: validation.csv
  chargeback:
    windows: [24h after 7d]
    join: {{wait: 30d, default_label: 0, default_unless: {{decision: [block]}}}}
  intent: {{classes: [a, b], fields: {{score: {{a: p_a, b: p_b}}}}, bins: 64}}
sources:
  - {{type: file, path: logs/*.jsonl, timestamp_format: "%d/%m/%Y"}}
  - {{type: http, name: kserve, set: {{label: 1}}, where: {{status: 200}}}}
  - type: kafka
    brokers: localhost:9092
    topics: [labels]
    options:
      sasl.password: ${{FUZZ_SECRET}}
alerts:
  - {{name: Low, metric: recall, window: 1h, below: 0.8, for: 5m, labels: {{team: risk}}}}
  - {{name: Fell, metric: f1, window: 1h, drop: 0.05, baseline: 7d ago, confidence: 0.99}}
notify:
  - {{type: alertmanager, urls: ["http://localhost:9093"]}}
  - type: slack
    url: https://localhost/${{FUZZ_SECRET}}
limits: {{max_request_bytes: 1MiB, max_models: 5}}
tls: {{cert_file: cert.pem, key_file: key.pem}}
log: {{level: debug}}
token: {SECRET}
"""
TREE = yaml.safe_load(SAMPLE)
KEYS = sorted(set(re.findall(r"(\w+):", SAMPLE)))
WORDS = [
    *("", " ", ".", "/", "~", "~x/y", "\0", "é", "²", "\u2028", "'", '"', "\\", "x" * 500),
    *("0", "-1", "1e999", "nan", "1_0", "9" * 30, "9" * 5000, "1e30GB", "0s", "1ms", "101y"),
    *("1 events", "1h after 0", "1h after 99d", "reference", "http://[", "http://a:b", "../x"),
    *("${", "$${X}", "${UNSET_VARIABLE}", "${FUZZ_SECRET}", "1h after ${FUZZ_SECRET}"),
    *("file", "kafka", "http", "raw", "none", "Asia/Tokyo"),
]
SYNTAX = [
    *(bytes([byte]) for byte in b"[]{}:,&*!|>'\"%@`#?-\t\n\r \0\xff"),
    *(b"<<: ", b"*base", b"&base ", b"!!binary ", b"---\n", b"...\n", b"%YAML 9.9\n", b"? "),
    *(b'"\\ud800"', b"\xef\xbb\xbf", b"\xff\xfe", b"[" * 5000, b"{a: " * 5000, b"${FUZZ_SECRET}"),
]


def junk(rng, depth=0):
    roll = rng.random()
    if roll < 0.7 or depth > 2:
        return rng.choice(WORDS if roll < 0.6 else [None, True, 0, 2.5])
    members = [junk(rng, depth + 1) for _ in range(rng.randrange(3))]
    return members if roll < 0.85 else {rng.choice(KEYS): member for member in members}


def damaged_tree(rng, node):
    """A copy with one value replaced, added, repeated or removed."""
    if not node or not isinstance(node, dict | list) or rng.random() < 0.05:
        return junk(rng)
    node, roll = node.copy(), rng.random()
    key = rng.choice(list(node)) if isinstance(node, dict) else rng.randrange(len(node))
    if roll < 0.8:
        node[key] = damaged_tree(rng, node[key])
    elif roll < 0.9:
        del node[key]
    elif isinstance(node, dict):
        node[rng.choice(KEYS + WORDS[:14])] = junk(rng)
    else:
        node.append(node[key])
    return node


def damaged_text(rng, text):
    at = rng.randrange(len(text))
    line = rng.choice(text.splitlines(keepends=True))
    insert = rng.choice([b"", line, rng.choice(SYNTAX), rng.choice(SYNTAX)])
    return text[:at] + insert + text[at + rng.choice([0, 0, 1, 2, 20]) :]


def case(seed):
    rng = random.Random(seed)
    damage, value = rng.choice([(damaged_tree, TREE), (damaged_text, SAMPLE.encode())])
    for _ in range(rng.choice([1, 1, 2, 4])):
        value = damage(rng, value)
    return value if damage is damaged_text else yaml.dump(value, Dumper=yaml.CDumper).encode()


def outcome(data, path):
    path.write_bytes(data)
    try:
        config = load_config(path)
    except ConfigError as error:
        message = str(error)
        assert re.fullmatch(rf"{re.escape(str(path))}:\d+: .{{1,1000}}", message), message
        # A token that the damage has made into a key of its own is beyond telling from a key.
        is_still_token = re.search(rf"(?m)^token\W*{SECRET}".encode(), data)
        assert SECRET not in message or not is_still_token, message
        return "refused"
    restored = Config.from_stored(config.stored())
    assert restored.alerts == config.alerts
    assert all(restored.model(name) == config.model(name) for name in (None, *config.models))
    return "loaded"


def fuzz(seconds, first_seed=0):
    """Count the outcomes, printing each failure."""
    counts = Counter(loaded=0, refused=0, failed=0)
    deadline = time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, FUZZ_SECRET=SECRET):
        while time.monotonic() < deadline or counts.total() < 100:
            seed = first_seed + counts.total()
            try:
                counts[outcome(case(seed), Path(folder, "config.yaml"))] += 1
            except Exception as error:
                counts["failed"] += 1
                print(f"seed {seed}: {error!r:.300}", flush=True)
    return counts


def run(scale=1.0):
    counts = fuzz(10 * scale)
    yield at_most("config fuzzer, failures", counts["failed"], 0, "", f"{counts.total():,} cases")


if __name__ == "__main__":
    totals = fuzz(*(map(int, sys.argv[1:]) if sys.argv[1:] else [600]))
    print(dict(totals))
    sys.exit(totals["failed"] > 0)
