"""Draw made-up people in front of made-up cameras."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

SIZE = (256, 128)
Box = tuple[float, float, float, float]


@dataclass
class Person:
    colours: np.ndarray
    """Of shirt, stripe, trousers, hair and skin."""
    striped: bool

    @classmethod
    def random(cls, stream: np.random.Generator) -> "Person":
        colours = stream.integers(0, 256, (5, 3))
        colours[3] //= 2
        colours[4] = np.multiply((240, 190, 155), stream.uniform(0.45, 1))
        return cls(colours, bool(stream.random() < 0.5))

    def draw(self, canvas: ImageDraw.ImageDraw, box: Box, stride: float) -> None:
        shirt, stripe, trousers, hair, skin = map(tuple, self.colours.tolist())

        def at(*shares: float) -> list[float]:
            return [box[i % 2] + s * (box[2 + i % 2] - box[i % 2]) for i, s in enumerate(shares)]

        for hip, foot in ((0.2, 0.2 - 0.2 * stride), (0.52, 0.52 + 0.2 * stride)):
            canvas.polygon(
                at(hip, 0.55, hip + 0.28, 0.55, foot + 0.26, 1, foot + 0.02, 1), trousers
            )
        canvas.rectangle(at(0, 0.42, 1, 0.55), skin)
        canvas.polygon(at(0.2, 0.19, 0.8, 0.19, 1, 0.25, 1, 0.44, 0, 0.44, 0, 0.25), shirt)
        canvas.rectangle(at(0.16, 0.4, 0.84, 0.57), shirt)
        if self.striped:
            canvas.rectangle(at(0.16, 0.32, 0.84, 0.41), stripe)
        canvas.ellipse(at(0.28, 0, 0.72, 0.19), skin)
        canvas.chord(at(0.27, 0, 0.73, 0.16), 180, 360, hair)


class Camera:
    """A fixed street, in its own light."""

    def __init__(self, stream: np.random.Generator) -> None:
        width, height = SIZE
        self._light = stream.uniform(0.9, 1.1, 3)
        self._street = Image.new("RGB", SIZE, tuple(stream.integers(110, 150, 3).tolist()))
        canvas = ImageDraw.Draw(self._street)
        for _ in range(40):
            x, y = stream.uniform(-20, width), stream.uniform(-20, height * 0.7)
            colour = stream.integers(70, 190) + stream.integers(-30, 30, 3)
            corner = x + stream.uniform(10, 70), y + stream.uniform(6, 30)
            canvas.rectangle((x, y, *corner), tuple(colour.tolist()))

    def shoot(
        self, people: Sequence[tuple[Person, Box]], stream: np.random.Generator
    ) -> np.ndarray:
        """Return an RGB picture."""
        picture = self._street.copy()
        for person, box in sorted(people, key=lambda pair: pair[1][3]):
            person.draw(ImageDraw.Draw(picture), box, stream.random())
        pixels = np.asarray(picture) * self._light + stream.normal(0, 2, (*SIZE[::-1], 3))
        return pixels.clip(0, 255).astype(np.uint8)


def standing(left: float, feet: float, height: float) -> Box:
    return left, feet - height, left + 0.4 * height, feet
