"""The load generator behind `tritone bench`."""
