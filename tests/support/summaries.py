"""What the executors and the driver do to a micro-batch, in this process and without Spark."""

import numpy as np

from streameval.config import Limits, load_config
from streameval.events import Decoder
from streameval.replay.intake import Input
from streameval.spark.delivery import Position, parts
from streameval.spark.reading import Reader
from streameval.spark.reduction import Plan, Reduction


def plan_for(config, now, edges, room=1000):
    reader = Reader(load_config(config).stored(), (), ())
    return Plan(reader, now, np.array(edges, np.int64), {}, Limits(max_segments=room))


def reduced(frame, config, now, edges, *, partitions=3, start=None, room=1000):
    plan = plan_for(config, now, edges, room)
    total = Reduction(plan)
    for number in range(partitions):
        batch = Decoder(plan.reader.config()).decode_frame(frame.gather_every(partitions, number))
        own = Reduction(plan)
        own.take(
            own.intake.screened(Input("", lambda batch=batch: iter([batch]))),
            (start or Position(0, now)).uncounted,
        )
        for _, part in own.parts():
            total.add(part)
    return total.summary()


def summaries(daemon, frame, config, batch=0, *, most_bytes=64 << 20):
    """The bodies that would be posted for a micro-batch of the stream "s"."""
    terms = daemon.get("/v1/summaries?stream=s").json()
    start = Position(batch, terms["now"])
    if terms["position"] and (reached := Position.parse(terms["position"])).batch == batch:
        start = reached
    whole = reduced(frame, config, start.now, terms["edges"], start=start)
    return list(parts(whole, "s", terms["position"], start, most_bytes))


def post(daemon, body, headers=None):
    return daemon.post(body, headers, path="/v1/summaries")
