"""Old import paths, and nothing else. The code is in `tritone.families`."""
