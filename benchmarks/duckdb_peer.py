"""DuckDB computing counts, AUC and decile lift: `python -m benchmarks.duckdb_peer FILE`.

It gets its best case. The file is read once, into memory. One `row_number` serves AUC and lift,
with no care for ties. The 24h window stands in for `all`, as the file holds one day.
"""

import json
import sys

import duckdb

WINDOWS = {"5m": 300, "1h": 3600, "24h": 86_400}
JSON_COLUMNS = (
    "{timestamp: 'TIMESTAMP', model: 'VARCHAR', score: 'DOUBLE', label: 'TINYINT', "
    "country: 'VARCHAR'}"
)
QUERY = """
with chosen as not materialized (select * from events where time >= {start}),
totals as (select {keys}, count(*) as n from chosen group by all),
ranked as (
    select {keys}, label, score >= 0.5 as flagged,
        row_number() over (partition by {keys} order by score desc) as place
    from chosen
),
deciles as (
    select {keys}, (place - 1) * 10 // n as decile, count(*) as n, sum(label) as positives,
        sum(label * place) as places, count_if(flagged) as flagged,
        count_if(flagged and label = 1) as tp
    from ranked join totals using ({keys}) group by all
)
select {keys}, sum(tp), sum(flagged) - sum(tp), sum(positives), sum(n),
    1 - (sum(places) - sum(positives) * (sum(positives) + 1) / 2)
        / (sum(positives) * (sum(n) - sum(positives))),
    list(positives / n order by decile)
from deciles group by all
"""


def main(path):
    reader = "read_parquet($1)"
    if not path.endswith(".parquet"):
        reader = f"read_json($1, format = 'newline_delimited', columns = {JSON_COLUMNS})"
    database = duckdb.connect()
    database.execute("set enable_progress_bar = false")
    database.execute(
        "create table events as select epoch_us(timestamp) as time, model, score, "
        f"label::tinyint as label, country from {reader}",
        [path],
    )
    (last,) = database.execute("select max(time) from events").fetchone()
    results = {}
    for name, seconds in WINDOWS.items():
        step = seconds * 1_000_000 // 60
        for keys in ("model", "model, country"):
            query = QUERY.format(start=(last // step - 59) * step, keys=keys)
            results[f"{name} by {keys}"] = database.execute(query).fetchall()
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
