"""Turn a decoded frame into what an ordinary screen shows: upright, in SDR colours."""

from functools import cache
from typing import Any

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer

# Codes of ITU-T H.273
_PQ, _HLG = 16, 18
_BT2020, _DISPLAY_P3, _UNSPECIFIED = 9, 12, 2
_TO_BT709 = {
    _BT2020: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    _DISPLAY_P3: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
_BT2020_LUMA = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
_WHITE = 203  # nits of white paper in HDR, which becomes SDR's white (ITU-R BT.2408)
_HLG_PEAK, _HLG_GAMMA = 1000, 1.2  # nits and gamma of HLG's reference screen (ITU-R BT.2100)
_SDR_GAMMA = 2.4
_KNEE = 0.75  # of white; brighter light is squeezed into what is left


def displayed(frame: av.VideoFrame, width: int) -> np.ndarray:
    """Return BGR pixels, stretched to ``width`` and then turned as the frame says."""
    if frame.color_trc in (_PQ, _HLG) or frame.color_primaries in _TO_BT709:
        rgb = _convert(frame, "gbrp16le", width)  # PyAV 17 gets the colours of rgb48 wrong
        image = _to_sdr(rgb, frame.color_trc, frame.color_primaries)
    else:
        image = _convert(frame, "bgr24", width)
    return np.ascontiguousarray(_upright(image, frame))


def _convert(frame: av.VideoFrame, layout: str, width: int) -> np.ndarray:
    options: dict[str, Any] = {
        "format": layout,
        "width": width,
        "src_color_range": frame.color_range,
    }
    try:
        return frame.to_ndarray(**options)
    except av.FFmpegError:  # cheap cameras state reserved colour matrices
        frame.colorspace = _UNSPECIFIED
        return frame.to_ndarray(**options)


def _upright(image: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
    # frame.side_data would keep the frame alive until the next garbage collection.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return image
    # A player puts the pixel (x, y) at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        image, a, d = image.swapaxes(0, 1), c, b
    return image[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def _to_sdr(rgb: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    light = _light_table(transfer)[rgb]
    if transfer == _HLG:
        light *= cv2.pow(cv2.transform(light, _BT2020_LUMA), _HLG_GAMMA - 1)[..., None]
        light *= _HLG_PEAK / _WHITE
    if matrix := _TO_BT709.get(_BT2020 if primaries == _UNSPECIFIED else primaries):
        light = cv2.transform(light, np.array(matrix, np.float32))
    if transfer in (_PQ, _HLG):
        # One factor for all three channels keeps the hue.
        peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(_KNEE)
        over = (peak - _KNEE) / (1 - _KNEE)
        light *= ((_KNEE + (1 - _KNEE) * over / (1 + over)) / peak)[..., None]
    signal = cv2.pow(light.clip(0, 1, out=light), 1 / _SDR_GAMMA)
    return cv2.cvtColor(cv2.convertScaleAbs(signal, alpha=255), cv2.COLOR_RGB2BGR)


@cache
def _light_table(transfer: int) -> np.ndarray:
    """Return the light of each 16-bit value: the scene's for HLG, else in units of white."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        ratio = (power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)
        light = ratio ** (1 / 0.1593017578125) * 10_000 / _WHITE
    elif transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, bright)
    else:
        light = signal**_SDR_GAMMA
    return light.astype(np.float32)
