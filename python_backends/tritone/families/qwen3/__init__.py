"""Qwen3-TTS: a talker and a code predictor make frames of codes, and a causal codec makes them audio."""
