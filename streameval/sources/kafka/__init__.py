"""Reading Kafka topics. Only `client` may be imported where confluent-kafka is not installed."""

OFFSET_KEY = "offset:"


def offset_prefix(topic: str) -> str:
    """A partition's position is stored under this and its number."""
    return f"{OFFSET_KEY}{topic}:"
