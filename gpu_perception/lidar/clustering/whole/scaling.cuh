// A tolerance and a least number of points that follow the range: the counterpart of scaling.py.
#include "gpu/common.cuh"

// 1 up to the range `start`, and start / range from there on.
DEVICE float nearness(float x, float y, float start) {
  return start / fmaxf(fminf(sqrtf(x * x + y * y), FARTHEST), start);
}

DEVICE float3 draw_in(float3 p, float growth_range) {
  const float root = sqrtf(nearness(p.x, p.y, growth_range * LEVEL_DELAY)), level = root * (2 - root);
  return make_float3(p.x * level, p.y * level, p.z * nearness(p.x, p.y, growth_range));
}

DEVICE float fewest_points(float2 place, int min_points, float growth_range) {
  const float share = nearness(place.x, place.y, growth_range * POINTS_DELAY);
  return fmaxf(min_points * (share * share), min(min_points, FEWEST_POINTS));
}
