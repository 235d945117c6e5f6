"""Long texts into audio files, for `tritone speak`."""
