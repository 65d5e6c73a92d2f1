// Bearings without an arc tangent: the counterpart of sectors.py.
#include "gpu/common.cuh"

DEVICE int sector_of(float x, float y, int count) {
  const float pseudo_sine = y / fmaxf(fabsf(x) + fabsf(y), 1e-20f);
  const float quarter_turns = x >= 0 ? 1 + pseudo_sine : 3 - pseudo_sine;
  return min(int(quarter_turns * (count / 4)), count - 1);
}
