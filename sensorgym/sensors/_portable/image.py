"""The portable form of `ImageSensor`."""

from collections.abc import Sequence
from typing import Any

from sensorgym._base.warnings import ClippingWarning, SensorWarning
from sensorgym.sensors._pictures import GIVE_RANGE, NOT_OPAQUE, OPAQUE, levels
from sensorgym.sensors._pixels import each_tap, resized
from sensorgym.sensors._portable.form import Form, Misfit, Note, Path


class ImageForm(Form):
    """Crops, scales and resizes a batch of pictures."""

    is_bounded = True

    def prepare(self) -> None:
        source, pictures = self.batch.prepared.source, self.batch.prepared.pictures
        self.paths.append(Path(source, (), getattr(source.space, "shape", pictures.shape)))
        self._plans = {pictures.shape: self._plan(pictures.shape)}
        ends = dict.fromkeys(pictures.ends(is_whole) for is_whole in (False, True))
        expected = "pixels must be " + ", or as whole numbers ".join(
            f"from {black:g} to {white:g}" for black, white in ends
        )
        self._outside = Misfit(expected, GIVE_RANGE)
        if self.sensor.source_range is not None:
            self._outside = Misfit(expected, "They are clipped.", ClippingWarning)
        self._nan = Misfit("pixels must be finite")
        self._not_opaque = Misfit(f"{NOT_OPAQUE} Expected an alpha of 255", "", SensorWarning)
        self.misfits += [self._nan, self._outside, self._not_opaque]

    def measure(self, arrays: Sequence[Any], began: Any, note: Note) -> Any:
        xp, prepared = self.xp, self.batch.prepared
        pictures = prepared.pictures.cropped(self.batch, xp, arrays[0], 0)
        if pictures.dtype != xp.uint8 or not prepared.pictures.may_be_bytes:
            pictures = self._levels(pictures, note)
        if prepared.pictures.drops_alpha:
            alpha = xp.astype(xp.min(pictures[..., 3], axis=(1, 2)), xp.float32)
            note(self._not_opaque, alpha < OPAQUE, alpha)
        shape = tuple(pictures.shape[1:])
        if pictures.dtype == xp.uint8 and prepared.converter.keeps(shape):
            return pictures
        if shape not in self._plans:  # A source without a space may have any size.
            self._plans[shape] = self._plan(shape)
        pixels = resized(xp, pictures, *self._plans[shape])
        return xp.permute_dims(pixels, (0, 3, 1, 2)) if self.sensor.channels_first else pixels

    def _levels(self, pictures: Any, note: Note) -> Any:
        xp, source = self.xp, self.batch.prepared.pictures
        black, white = source.ends(xp.isdtype(pictures.dtype, "integral"))
        pictures = pictures if self.is_float(pictures) else xp.astype(pictures, xp.float32)
        flat = xp.reshape(pictures, (pictures.shape[0], -1))
        ends = xp.stack([xp.min(flat, axis=1), xp.max(flat, axis=1)], axis=1)
        spare = source.margin(black, white)
        note(self._nan, xp.isnan(ends), ends)
        is_outside = (ends < black - spare) | (ends > white + spare)
        if self._outside.warning:  # Infinity stands for the end of a range that the user gave.
            is_outside = is_outside & xp.isfinite(ends)
        note(self._outside, is_outside, ends)
        return levels(xp, pictures, black, white)

    def _plan(self, shape: tuple[int, ...]) -> tuple[Any, ...]:
        row_taps, column_taps, mixing, _, bias, top = self.batch.prepared.converter.plan(*shape)
        taps = [
            [(self.constant(places), self.constant(weights)) for places, weights in each_tap(*it)]
            for it in (row_taps, column_taps)
        ]
        return *taps, self.constant(mixing), bias, top
