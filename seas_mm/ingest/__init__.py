"""From frames to tracks, as Arrow batches. Touches no store."""

# First, because conda's OpenCV cannot load once pyarrow has brought in the system's libstdc++.
import cv2  # noqa: F401
