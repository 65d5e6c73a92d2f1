// Where no low ray has been: the counterpart of shadows.py.
#include "frames/sectors.cuh"
#include "lidar/clustering/job.cuh"

DEVICE float3 clamped(float3 p) {
  return {clamp(p.x, -FARTHEST, FARTHEST), clamp(p.y, -FARTHEST, FARTHEST), clamp(p.z, -FARTHEST, FARTHEST)};
}

DEVICE float height_above_ground(const Job& job, int point) {
  return job.heights.data ? read_float(job.heights, point) : NOT_A_NUMBER;
}

DEVICE void cast_shadow(const Job& job, int point, float3 level) {
  if (height_above_ground(job, point) > SHADOW_HEIGHT) return;
  const float3 p = clamped(level);
  int& nearest = job.nearest_obstacles[sector_of(p.x, p.y, SHADOW_SECTORS)];
  const int range = ordered(sqrtf(p.x * p.x + p.y * p.y));
  if (range < nearest) atomicMin(&nearest, range);
}

// Beyond it lies shadow. A coarse sensor leaves single sectors empty.
DEVICE float nearest_obstacle(const Job& job, int sector) {
  const auto at = [&](int step) {
    return from_ordered(job.nearest_obstacles[(sector + step + SHADOW_SECTORS) % SHADOW_SECTORS]);
  };
  return at(0) < INF ? at(0) : fmaxf(at(-1), at(1));
}

DEVICE bool in_shadow(const Job& job, float x, float y) {
  return nearest_obstacle(job, sector_of(x, y, SHADOW_SECTORS)) < sqrtf(x * x + y * y) + MARGIN;
}
