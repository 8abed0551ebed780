"""Kafka: the Faust worker, and a client for publishing and subscribing."""
