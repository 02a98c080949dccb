"""The speed of margrave against its peers."""
