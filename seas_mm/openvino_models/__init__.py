"""A person detector and a re-id network that OpenVINO runs. Imports no torch."""
