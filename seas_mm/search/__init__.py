"""Index images and videos, and find people in them."""

# First, because conda's OpenCV cannot load once pyarrow has brought in the system's libstdc++.
import cv2  # noqa: F401
