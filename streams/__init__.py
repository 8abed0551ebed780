"""unsnarl on Kafka: the worker, and a client that publishes to it and subscribes to it."""
