"""One small bad config for each mistake, beside how its error must start: line, key and cause."""
# ruff: noqa: E501 (a case reads best on one line)

import pytest


def model(*lines):
    """Its first line is line 3."""
    return "models:\n  m:\n" + "".join(f"    {line}\n" for line in lines)


def rule(*lines):
    """Its first line is line 5."""
    return "alerts:\n- name: A\n  metric: recall\n  window: 1h\n" + "".join(
        f"  {line}\n" for line in lines
    )


def listed(key, *entries):
    """Its first entry is on line 2."""
    return f"{key}:\n" + "".join(f"- {{{entry}}}\n" for entry in entries)


YAML = [
    ("a: 1\n b: 2", "2: not valid YAML: mapping values are not allowed"),
    ("log:\n\tlevel: info", "2: not valid YAML: found character that cannot start any token; indent with spaces"),
    ("windows: [5m\ntimezone: UTC", "2: not valid YAML: did not find expected ',' or ']' (while parsing a flow sequence that starts on line 1)"),
    ("fields: {score: p[1]}", "1: not valid YAML: did not find expected ',' or '}'; inside [...] or {...}, put quotes"),
    (b"log:\n  level: \xe9\n", "2: this is not UTF-8 text"),
    ("windows: 1h\n\nwindows: 5m", "3: windows: this key is already given on line 1"),
    (model("bins: 64", "bins: 32"), "4: models.m.bins: this key is already given on line 3"),
    ("windows: 1h\n---\nwindows: 5m", "2: a config is one YAML document"),
    (rule("class: *"), "5: not valid YAML"),
    (listed("sources", "type: file, path: *logs"), "2: no anchor has this name; put quotes"),
    ("defaults: &a\n  join: *a", "2: no anchor has this name"),
    ("timezone: !!python/name:os.getcwd ''", "1: YAML tags are not supported"),
    ("defaults:\n  <<: 3", "2: << takes a mapping"),
    ("[a]: 1", "1: a key must be text"),
    (rule("annotations: {summary: low, again}"), "5: a key has no value"),
    ("- windows", "1: expected keys and values, written as 'key: value', not a list"),
    ("windows=5m", "1: expected keys and values"),
    ("\nexternal_url: ${NOT_SET_HERE}", "2: external_url: the environment variable NOT_SET_HERE is unset or empty"),
    ("external_url: ${URL:-x}", "1: external_url: write a variable as ${NAME}"),
]  # fmt: skip

KEYS_AND_TYPES = [
    ("\n\nwindow: 5m", "3: window: unknown key; did you mean 'windows'?"),
    (model("bins: 64", "treshold: 1"), "4: models.m.treshold: unknown key; did you mean 'threshold'?"),
    (model("join:", "  wiat: 1d"), "4: models.m.join.wiat: unknown key; did you mean 'wait'?"),
    ("log: {zzz: 1}", "1: log.zzz: unknown key; choose from format, level"),
    ("threshold: 0.8", "1: threshold: unknown key; it belongs under defaults, or under a model in models"),
    (rule("for_: 1m"), "5: alerts[0].for_: unknown key; did you mean 'for'?"),
    (listed("sources", "type: kafka, broker: a"), "2: sources[0].broker: unknown key; did you mean 'brokers'?"),
    (listed("sources", "type: kafak"), "2: sources[0].type: unknown type; did you mean 'kafka'?"),
    (listed("notify", "type: pager"), "2: notify[0].type: unknown type; choose from alertmanager, webhook, slack"),
    (listed("sources", "path: a"), "2: sources[0]: the key 'type' is required"),
    (listed("sources", "type: file"), "2: sources[0]: the key 'path' is required"),
    (listed("sources", "type: http"), "2: sources[0]: the key 'name' is required"),
    (listed("sources", "type: file, path: ''"), "2: sources[0].path: expected the path of a file"),
    (listed("alerts", "name: A, metric: f1"), "2: alerts[0]: the key 'window' is required"),
    ("tls:\n  cert_file: a", "1: tls: the key 'key_file' is required"),
    ("sources: {type: file}", "1: sources: expected a list, not keys and values"),
    ("models: [fraud]", "1: models: expected keys and values"),
    (model("score_type: logits"), "3: models.m.score_type: unknown value; did you mean 'logit'?"),
    (model("threshold: 0,5"), "3: models.m.threshold: expected a number"),
    (model("threshold: nan"), "3: models.m.threshold: expected a finite number"),
    (model("bins: 1.5"), "3: models.m.bins: expected a whole number"),
    (model("bins: 2"), "3: models.m.bins: must be greater than or equal to 16"),
    (model("positive: [a, null]"), "3: models.m.positive[1]: expected text, not an empty value"),
    (model("slices: ['']"), "3: models.m.slices[0]: must not be empty"),
    (model(f"classes: {list(range(101))}"), "3: models.m.classes: the limit is 100 entries"),
    ("fields:\n  score: [a]", "2: fields.score: expected text, not a list"),
    ("fields:\n  score:\n    a: [b]", "3: fields.score.a: expected text, not a list"),
    ("limits: {max_request_bytes: lots}", "1: limits.max_request_bytes: expected a size"),
    ("limits: {max_request_bytes: 0}", "1: limits.max_request_bytes: must be greater than 0"),
    ("windows:\n- 5m\n- 1 hour", "3: windows[1]: '1 hour' is not a duration"),
    ("windows: 300", "1: windows: '300' is not a duration"),
    ("windows: 0 events", "1: windows: a count window holds at least 1 event"),
    (rule("for: [1m]"), "5: alerts[0].for: expected text, not a list"),
    (rule("baseline: yesterday"), "5: alerts[0].baseline: 'yesterday' is not a duration"),
    ("log: {level: loud}\nwindows: x", "1: log.level: unknown value"),
]  # fmt: skip

MODELS = [
    ("windows: []", "1: windows: list at least one window"),
    ("windows:\n- 1h\n- 60m", "3: windows[1]: this is the same window as '1h'"),
    (model("slices:", "- [a, b]", "- [b, a]"), "5: models.m.slices[1]: this slice is already listed"),
    (model("slices: [[a, a]]"), "3: models.m.slices[0]: a slice is a field, or a list of different"),
    (model("classes: [a]"), "3: models.m.classes: list at least 2 classes"),
    (model("classes: [a, b, a]"), "3: models.m.classes[2]: 'a' is already listed"),
    (model("classes: [a, b]", "threshold: 0"), "4: models.m.threshold: threshold is for binary models"),
    (model("classes: [a, b]", "positive: a"), "4: models.m.positive: positive is for binary models"),
    (model("classes: [buy, b]", "fields: {score: {bye: p, buyy: q}}"), "4: models.m.fields.score.bye: not a class"),
    (model("classes: [a, b]", "fields: {score: {a: p}}"), "4: models.m.fields.score: the class 'b' needs a path"),
    (model("fields: {score: {a: p, b: q}}"), "3: models.m.fields.score: a path for each class needs classes"),
    (model("positive: fraud"), "3: models.m.positive: give negative too"),
    ("defaults:\n  negative: ok", "2: defaults.negative: give positive too"),
    (model("positive: a", "negative: [b, a]"), "4: models.m.negative[1]: 'a' cannot be both"),
    (model("threshold: 80"), "3: models.m.threshold: a probability's threshold is from 0 to 1"),
    ("defaults: {score_type: raw, threshold: 7}\n" + model("score_type: probability"), "3: models.m.threshold: a probability's"),
    (model("windows: 24h after 31d"), "3: models.m.windows[0]: '24h after 31d' judges predictions later than join.wait, 30d"),
    ("windows: 1h after 7d\n" + model("join: {wait: 1d}"), "3: models.m.windows[0]: '1h after 7d' judges"),
    (model("join: {default_label: ok}"), "3: models.m.join.default_label: 'ok' is not one of this model's labels"),
    (model("classes: [buy, go]", "join: {default_label: buyy}"), "4: models.m.join.default_label: 'buyy' is not one of this model's labels; did you mean 'buy'?"),
    (model("windows: 10 events", "join: {default_label: 0}"), "4: models.m.join.default_label: this needs time windows"),
    (model("join: {default_label: 0, wait: 0}"), "3: models.m.join.wait: must be above 0"),
    (model("join: {default_unless: {a: b}}"), "3: models.m.join.default_unless: this needs a default_label"),
    ("limits: {max_models: 1}\nmodels: {a: {}, b: {}}", "2: models: more models are listed than limits.max_models, 1"),
    ("models:\n  '': {}", "2: models.: a model's name has 1 to 200 characters"),
]  # fmt: skip

SOURCES = [
    ("timezone: Europe/berlin", "1: timezone: unknown time zone; did you mean 'Europe/Berlin'?"),
    (listed("sources", "type: http, name: a, timezone: '+02:00'"), "2: sources[0].timezone: unknown time zone"),
    ("timestamp_format: DD/MM/YYYY", "1: timestamp_format: expected strftime codes"),
    (listed("sources", "type: http, name: a/b"), "2: sources[0].name: use only letters and digits"),
    (listed("sources", "type: http, name: 'a#2'"), "2: sources[0].name: use only letters and digits"),
    (listed("sources", "type: http, name: http"), "2: sources[0].name: another source already goes by 'http'"),
    (listed("sources", "type: http, name: a", "type: file, name: a, path: b"), "3: sources[1].name: another source"),
    (listed("sources", "type: http, name: file", "type: file, path: b"), "2: sources[0].name: another source"),
    (listed("sources", "type: file, path: a", "type: file, path: ./a"), "3: sources[1]: this repeats sources[0]"),
    (listed("sources", "type: kafka, brokers: a, topics: []"), "2: sources[0].topics: list at least one"),
    (listed("sources", "type: kafka, brokers: a, topics: [b, b]"), "2: sources[0].topics[1]: this topic is already"),
    (listed("sources", "type: http, name: a, where: {b: []}"), "2: sources[0].where.b: list at least one value"),
]  # fmt: skip

ALERTS = [
    (rule(), "2: alerts[0]: a rule needs one condition"),
    (rule("below: 1", "rise: 1"), "6: alerts[0].rise: a rule has one condition, and this one has below and rise"),
    (rule("below: 1", "baseline: 24h"), "6: alerts[0].baseline: a baseline goes with drop or rise"),
    (rule("drop: -0.1"), "5: alerts[0].drop: must be greater than or equal to 0"),
    (rule("drop: 5%"), "5: alerts[0].drop: expected a number"),
    (rule("below: 1", "confidence: 0.05"), "6: alerts[0].confidence: must be above 0.5"),
    (rule("below: 1", "confidence: 95"), "6: alerts[0].confidence: must be less than 1"),
    (rule("below: 1", "labels: {on-call: a}"), "6: alerts[0].labels.on-call: use letters, digits and _"),
    (rule("below: 1", "labels: {__name__: a}"), "6: alerts[0].labels.__name__: use letters"),
    (rule("below: 1", "labels: {model: a}"), "6: alerts[0].labels.model: streameval sets this label itself"),
    (rule("below: 1", "labels: {severity: a}"), "6: alerts[0].labels.severity: give severity as a key of the rule"),
    (listed("notify", "type: slack, url: 'ftp://a'"), "2: notify[0].url: expected a URL"),
    (listed("notify", "type: webhook, url: 'http://a:b'"), "2: notify[0].url: expected a URL"),
    (listed("notify", "type: alertmanager, urls: 'localhost:9093'"), "2: notify[0].urls[0]: expected a URL"),
    (listed("notify", "type: alertmanager, urls: []"), "2: notify[0].urls: list at least one"),
    ("external_url: javascript:alert(1)", "1: external_url: expected a URL"),
]  # fmt: skip

ACCESS = [
    ("token: #abc", "1: token: this is empty"),
    ("token: ''", "1: token: a token is printable ASCII, not empty"),
    ("token: a b", "1: token: a token is printable ASCII"),
    ("read_token: a", "1: read_token: set token or STREAMEVAL_TOKEN too"),
    ("token: a\nread_token: a", "2: read_token: must differ from token"),
    ("token: a\nauth: none", "2: auth: remove either this or the token"),
    ("auth: false", "1: auth: unknown value; choose from none"),
]


@pytest.mark.parametrize(
    ("text", "start"), YAML + KEYS_AND_TYPES + MODELS + SOURCES + ALERTS + ACCESS
)
def test_mistake(refusal, text, start):
    assert refusal(text)[: len(start)] == start
