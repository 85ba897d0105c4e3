"""What each architecture can do, and which GPUs a machine has."""
