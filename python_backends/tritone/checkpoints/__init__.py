"""Finding, downloading and reading checkpoints, whatever their family."""
