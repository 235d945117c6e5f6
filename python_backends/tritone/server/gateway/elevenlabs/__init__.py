"""ElevenLabs' API, which voice-agent frameworks speak best."""
