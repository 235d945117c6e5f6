"""What runs Qwen3-TTS's plain models faster on a GPU."""
