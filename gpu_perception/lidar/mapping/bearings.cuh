// How far each bearing from each sensor is free: the counterpart of bearings.py.
#include "lidar/mapping/job.cuh"

DEVICE Sight from_sensor(const Job& job, int sensor, float3 p) {
  const float3 ray = p - offset_of(job.viewpoints, sensor);
  return {sensor * BEARINGS + sector_of(ray.x, ray.y, BEARINGS), sqrtf(ray.x * ray.x + ray.y * ray.y)};
}

DEVICE int beside(int bearing, int step) { return bearing / BEARINGS * BEARINGS + (bearing + step + BEARINGS) % BEARINGS; }

// Sorts by range, and then by z.
DEVICE u64 obstacle_key(float range, float z) { return pack_key(ordered(range), ordered(z) ^ 0x80000000u); }
DEVICE float nearest_range(const Extent& extent) { return from_ordered(key_major(extent.nearest)); }
DEVICE float nearest_z(const Extent& extent) { return from_ordered(key_minor(extent.nearest) ^ 0x80000000u); }

// By a whole warp, whose points mostly share their direction. That is NONE for a point that does not count.
DEVICE void extend(Extent* extents, Sight sight, float z, bool is_obstacle) {
  const WarpSegment segment(sight.direction);
  const u64 nearest = segment.reduce(obstacle_key(is_obstacle ? sight.range : INF, z), [](u64 a, u64 b) { return min(a, b); });
  const int farthest = segment.greatest(ordered(sight.range));
  if (!segment.leads || sight.direction == NONE) return;
  lower_to(extents[sight.direction].nearest, nearest);
  raise_to(extents[sight.direction].farthest, farthest);
}

// Whether the ray to a point went under its bearing's nearest obstacle.
DEVICE bool passes_under(const Job& job, Sight sight, float z, float sensor_height) {
  const Extent extent = job.bearings[sight.direction];
  const float nearest = nearest_range(extent);
  return sight.range > nearest && (z - sensor_height) * nearest < (nearest_z(extent) - sensor_height) * sight.range;
}

// The free range of the first bearing with returns, from `first` to `last` steps on; 0 if none has any.
DEVICE float first_free_range(const Job& job, int bearing, int way, int first, int last) {
  for (int step = first; step <= last; ++step) {
    const int other = beside(bearing, way * step);
    const Extent extent = job.bearings[other];
    if (extent.farthest > 0) return fminf(fminf(nearest_range(extent), from_ordered(extent.farthest)), job.drops[other].safe);
  }
  return 0;
}

// A bearing that merely lies between two rays is as free as the lesser of them.
DEVICE float free_range(const Job& job, int bearing) {
  const int first = job.bearings[bearing].farthest > 0 ? 0 : 1, last = first * WIDEST_GAP;
  return fminf(first_free_range(job, bearing, -1, first, last), first_free_range(job, bearing, 1, first, last));
}
