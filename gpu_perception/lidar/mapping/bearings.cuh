// How far each bearing from each sensor is free: the counterpart of bearings.py.
#include "lidar/mapping/job.cuh"

constexpr float NEAR_END = NEAR_RINGS * NEAR_DEPTH;

DEVICE void add_to_rings(const Job& job, Sight sight, float z) {
  const int ring = fminf(fminf(sight.range / NEAR_DEPTH, (sight.range - NEAR_END) / FAR_DEPTH + NEAR_RINGS), RINGS);
  if (ring == RINGS) return;
  Levels& levels = job.rings[ring * bearing_count(job) + sight.direction];
  lower_to(levels.bottom, ordered(z));
  raise_to(levels.top, ordered(z));
}

struct Drop {
  float edge;
  float level;
  float safe_range;
};

// The floor is followed outwards, up to the first obstacle, for as long as it falls no faster than a ramp.
DEVICE Drop first_drop(const Job& job, int bearing, float sensor_height) {
  const float nearest = nearest_range(job.bearings[bearing]);
  float level = job.floor, seen_at = 0;
  for (int ring = 0; ring < RINGS; ++ring) {
    const Levels levels = job.rings[ring * bearing_count(job) + bearing];
    const float bottom = from_ordered(levels.bottom), top = from_ordered(levels.top);
    const float middle = ring + 0.5f, radius = fmaxf(middle * NEAR_DEPTH, (middle - NEAR_RINGS) * FAR_DEPTH + NEAR_END);
    const float step = ring < NEAR_RINGS ? NEAR_DEPTH : FAR_DEPTH, gap = radius - seen_at;
    if (radius - 2 * step >= nearest) break;
    if (bottom == INF) continue;
    // Where the floor goes on, lower returns are reflections in it.
    const float z = isnan(level) || (gap < 1.5f * step && top >= level - job.min_drop) ? top : bottom;
    if (!(z < level - RAMP * gap)) {
      level = z, seen_at = radius;
    } else if (z < level - fmaxf(job.min_drop, RAMP * gap + ROUGHNESS)) {
      const float passed = radius * fmaxf(fminf((sensor_height - level) / (sensor_height - z), 1), 0);
      return {seen_at > 0 ? seen_at : passed, level, seen_at};
    }
  }
  return {INF, level, INF};
}

// Reads the rings; writes each bearing's drop, and enters it in the scan.
KERNEL find_drops(const Job& __restrict__ job, Counters& counters) {
  for (int bearing : each_thread(bearing_count(job))) {
    const float3 eye = offset_of(job.viewpoints, bearing / BEARINGS);
    const Drop drop = job.min_drop ? first_drop(job, bearing, eye.z) : Drop{INF, 0, INF};
    const float* direction = job.directions + bearing % BEARINGS;
    const float3 edge = {eye.x + direction[0] * drop.edge, eye.y + direction[BEARINGS] * drop.edge, drop.level + job.low};
    job.drops[bearing] = {edge.x, edge.y, edge.z, drop.safe_range};
    if (drop.edge == INF || cell_of(job, edge) == NONE) continue;
    const Sight sight = from_scan_origin(job, edge);
    lower_to(job.rays[sight.direction].nearest, obstacle_key(sight.range, edge.z));
    raise_to(job.rays[sight.direction].farthest, ordered(sight.range));
  }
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
    const int other = bearing / BEARINGS * BEARINGS + (bearing + way * step + BEARINGS) % BEARINGS;
    const Extent extent = job.bearings[other];
    if (extent.farthest > 0) return fminf(fminf(nearest_range(extent), from_ordered(extent.farthest)), job.drops[other].w);
  }
  return 0;
}

// A bearing that merely lies between two rays is as free as the lesser of them.
DEVICE float free_range(const Job& job, int bearing) {
  const int first = job.bearings[bearing].farthest > 0 ? 0 : 1, last = first * WIDEST_GAP;
  return fminf(first_free_range(job, bearing, -1, first, last), first_free_range(job, bearing, 1, first, last));
}
