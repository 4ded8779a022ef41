"""A detector and an embedder of crops, as an ``Embedder``."""

import numpy as np
import torch

from seas_mm.errors import InputError
from seas_mm.inference.network import NetworkEmbedder
from seas_mm.inference.plain_scene import main_person


class TwoStepEmbedder(NetworkEmbedder):
    needs_scene = False

    def embed_crop(self, pixels: np.ndarray, box: np.ndarray, person_height: float) -> np.ndarray:
        box = main_person(pixels, box, self.scene_size, self._boxes_in)
        with torch.no_grad():
            return self.model.embedder.embed(pixels, box[None])[0].cpu().numpy()

    def try_out(self) -> None:
        """Refuse a model that would fail on every picture."""
        try:
            prepared = self.prepare(np.zeros((360, 640, 3), np.uint8), self.name)
            self.embed_boxes(prepared, np.array([[0, 0, 64, 128]]))
            self.detect([prepared])
        except Exception as error:  # anybody's detector can raise anything
            raise InputError(f"{self.name}: its model does not run: {error}") from error

    def _boxes_in(self, scene: np.ndarray) -> np.ndarray:
        return self.detect([self.prepare(scene, "the crop")])[0].boxes
