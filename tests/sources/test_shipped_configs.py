"""The configs for other systems' logs, unchanged, from those logs to a confusion matrix."""

import json
from datetime import UTC, datetime

from tests.sources.files import append
from tests.support import ROOT
from tests.support.daemon import Daemon, json_lines, wait_until

# One true positive, two false positives and one true negative.
OUTCOMES = [(0.93, 1), (0.8, 0), (0.7, 0), (0.1, 0)]


def shipped(folder, name):
    return Daemon(folder, (ROOT / "config" / f"{name}.yaml").read_text())


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    append(path, json_lines(records))


def assert_judged(daemon):
    wait_until(lambda: daemon.report()["accepted"] >= 2 * len(OUTCOMES))
    metrics = daemon.result("fraud")["metrics"]
    names = "predictions", "true_positives", "false_positives", "true_negatives", "roc_auc"
    assert [metrics[name] for name in names] == [4, 1, 2, 1, 1]
    assert daemon.report()["rejected"] == {}


def test_kserve(tmp_path):
    def log(kind, body):
        headers = {
            "Content-Type": "application/json",
            "Ce-Type": f"org.kubeflow.serving.inference.{kind}",
            "Ce-Id": "order-17",
            "Ce-Time": datetime.now(UTC).isoformat(),
            "Ce-Inferenceservicename": "fraud",
        }
        assert daemon.post(json.dumps(body).encode(), headers, "/v1/events/kserve").status == 200

    with shipped(tmp_path, "kserve") as daemon:
        log("request", {"instances": [[1.5, 2]] * len(OUTCOMES)})
        log("response", {"predictions": [[1 - score, score] for score, _ in OUTCOMES]})
        daemon.post([{"id": f"order-17#{n}", "label": y} for n, (_, y) in enumerate(OUTCOMES)])
        assert_judged(daemon)


def test_sagemaker(tmp_path):
    now = datetime.now(UTC)
    with shipped(tmp_path, "sagemaker") as daemon:
        for number, (score, label) in enumerate(OUTCOMES):
            output = {"mode": "OUTPUT", "data": str(score), "encoding": "CSV"}
            ids = {"eventId": f"5e0c{number}", "inferenceId": f"order-{number}"}
            capture = {
                "captureData": {"endpointOutput": output},
                "eventMetadata": ids | {"inferenceTime": f"{now:%Y-%m-%dT%H:%M:%SZ}"},
            }
            truth = {
                "groundTruthData": {"data": str(label), "encoding": "CSV"},
                "eventMetadata": {"eventId": f"order-{number}"},
            }
            file = f"{now:%Y/%m/%d/%H}/{number}.jsonl"
            write(tmp_path / "capture/fraud/AllTraffic" / file, [capture])
            write(tmp_path / "ground-truth" / file, [truth])
        assert_judged(daemon)


def test_bentoml(tmp_path):
    now = datetime.now(UTC).replace(tzinfo=None)
    ids = [str(1234567890123456780 + number) for number in range(len(OUTCOMES))]
    rows = [
        {"amount": 12.5, "p_fraud": score, "timestamp": now.isoformat(), "request_id": id}
        for id, (score, _) in zip(ids, OUTCOMES, strict=True)
    ]
    log = tmp_path / "monitoring/fraud/data/data.1.log"
    write(log, rows[:1])
    with shipped(tmp_path, "bentoml") as daemon:
        wait_until(lambda: daemon.report()["accepted"])
        write(log, rows[1:2])
        log.rename(f"{log}.{now:%Y-%m-%d}")
        write(log, rows[2:3])
        write(log.with_name("data.2.log"), rows[3:])
        daemon.post([{"id": id, "label": y} for id, (_, y) in zip(ids, OUTCOMES, strict=True)])
        assert_judged(daemon)
