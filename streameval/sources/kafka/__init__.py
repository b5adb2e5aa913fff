"""Reading Kafka topics. Only `client` may be imported where confluent-kafka is not installed."""
