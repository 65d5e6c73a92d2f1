"""The filters on the CPU."""

import cv2
import numpy as np

from ...frames import Image
from ...frames.colour import to_grey
from ...gpu.arrays import HostArray


class CpuSobel:
    def edges(self, image: Image, l2: bool, threshold: int) -> HostArray:
        gx, gy = self.gradients(image)
        if l2:
            strength = np.rint(np.sqrt(np.square(gx, dtype=np.float32) + np.square(gy, dtype=np.float32)))
        else:
            strength = (np.abs(gx) + np.abs(gy)) >> 1
        edges = np.minimum(strength, 255).astype(np.uint8)
        return (edges > threshold) * np.uint8(255) if threshold else edges

    def gradients(self, image: Image) -> tuple[HostArray, HostArray]:
        grey = to_grey(image)
        gx, gy = cv2.Sobel(grey, cv2.CV_16S, 1, 0), cv2.Sobel(grey, cv2.CV_16S, 0, 1)
        for gradient in gx, gy:
            gradient[[0, -1]] = gradient[:, [0, -1]] = 0
        return gx, gy


class CpuBrightness:
    def look_up(self, image: Image, table: HostArray, kept_channel: int | None) -> HostArray:
        samples = image.to_array()
        if table.itemsize == 1:
            result = cv2.LUT(samples.reshape(image.rows, -1), table).reshape(samples.shape)
        else:
            result = table[samples]
        result[image.height :] = samples[image.height :]
        if kept_channel is not None:
            result[..., kept_channel] = samples[..., kept_channel]
        return result
