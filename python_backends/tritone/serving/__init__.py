"""Scheduling between the stages. Nothing here imports Triton, so all of it runs in a unit test."""
