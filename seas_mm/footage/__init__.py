"""Files of footage: their frames, cameras and clock times. Knows no model."""
