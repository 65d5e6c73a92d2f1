// Bearings without an arc tangent: the counterpart of sectors.py.
#include "gpu/common.cuh"

DEVICE float pseudo_angle(float x, float y) {
  const float pseudo_sine = y / fmaxf(fabsf(x) + fabsf(y), 1e-20f);
  return x >= 0 ? 1 + pseudo_sine : 3 - pseudo_sine;
}

DEVICE int sector_of(float x, float y, int count) { return min(int(pseudo_angle(x, y) * (count / 4)), count - 1); }
