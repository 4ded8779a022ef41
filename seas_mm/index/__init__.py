"""What an index stores, and the one committer that changes it. Knows no MMDetection."""

# First, because conda's OpenCV cannot load once pyarrow has brought in the system's libstdc++.
import cv2  # noqa: F401
