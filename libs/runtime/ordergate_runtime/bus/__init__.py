"""NATS JetStream: the connection, the streams and their consumers."""
