// Finds where the floor ends along each bearing: the counterpart of drops.py.
#include "lidar/mapping/bearings.cuh"

constexpr float NEAR_END = NEAR_RINGS * NEAR_DEPTH;
constexpr int RING_WORDS = RINGS / WARP;

// RINGS beyond the last.
DEVICE int ring_of(float range) { return fminf(fminf(range / NEAR_DEPTH, (range - NEAR_END) / FAR_DEPTH + NEAR_RINGS), RINGS); }
DEVICE float depth_of(int ring) { return ring < NEAR_RINGS ? NEAR_DEPTH : FAR_DEPTH; }
DEVICE float radius_of(int ring) { return fmaxf((ring + 0.5f) * NEAR_DEPTH, (ring + 0.5f - NEAR_RINGS) * FAR_DEPTH + NEAR_END); }
DEVICE Drop no_drop() { return {INF, INF, INF, INF}; }

DEVICE void add_to_rings(const Job& job, Sight sight, float z) {
  const int ring = ring_of(sight.range);
  if (ring == RINGS) return;
  Levels& levels = job.rings[sight.direction * RINGS + ring];
  lower_to(levels.bottom, ordered(z));
  raise_to(levels.top, ordered(z));
}

// Follows the floor outwards along one bearing.
class Walk {
 public:
  Drop drop;
  bool is_over = false;

  DEVICE Walk(const Job& job, float eye) : job(job), eye(eye), level(job.floor) {}

  // Returns whether the ring is floor. The memory has floor as far as `known_until`.
  DEVICE bool step(int ring, float bottom, float top, bool at_obstacle, float known_until) {
    const float radius = radius_of(ring), step = depth_of(ring), gap = radius - seen_at;
    // A ray that went through the floor was mirrored in it. Remembered floor may have gone since, as a
    // lift does, so it counts only where there is something to mirror: an obstacle, or the ceiling.
    const bool may_be_mirrored = at_obstacle || level - bottom > job.high;
    const float floor_until = fmaxf(seen_at, may_be_mirrored ? known_until : 0) - step;
    const bool is_mirrored = eye + (bottom - eye) * (floor_until / radius) < level - 2 * ROUGHNESS;
    const bool goes_on = gap < 1.5f * step && top >= level - job.min_drop;
    const float z = isnan(level) || is_mirrored || goes_on ? top : bottom, depth = level - z;

    const bool is_low = !is_mirrored && depth > fmaxf(job.min_drop, RAMP * gap + ROUGHNESS);
    const bool is_sheer = is_low && (at_obstacle || top - bottom > UPRIGHT || depth > CREST * gap + ROUGHNESS);
    bool is_floor = !(depth > RAMP * gap);
    if (first_gap > 0) {
      // A gentle fall was a step if the ground behind it is level, and a crest if that goes on falling.
      const float onwards = gap - first_gap;
      const bool is_due = !is_mirrored && !is_sheer && onwards >= fminf(first_gap / 2, 1);
      is_over = is_due && depth - first_depth < LEVEL * onwards;
      is_floor = is_due && !is_over;
    } else if (is_low) {
      const float crossing = radius * fmaxf(fminf((eye - level) / (eye - z), 1), 0);
      drop = {safe, crossing, may_be_mirrored ? 0 : radius, level};
      first_gap = gap, first_depth = depth;
    }
    is_over |= is_sheer;
    if (is_floor) level = z, seen_at = radius, safe = radius - step / 2, first_gap = 0;
    return is_floor;
  }

 private:
  const Job& job;
  float eye, level, seen_at = 0, safe = 0;
  float first_gap = 0, first_depth = 0;  // of the first low return since the floor was seen
};

// By a warp, whose lanes fetch a ring each and then all take the same steps.
DEVICE void follow_floor(const Job& job, int bearing) {
  const float3 eye = offset_of(job.viewpoints, bearing / BEARINGS);
  const float nearest = nearest_range(job.bearings[bearing]);
  const float* direction = job.directions + bearing % BEARINGS;
  Walk walk(job, eye.z);
  float known_before = 0;
  for (int word = 0; word < RING_WORDS; ++word) {
    const int first = word * WARP;
    const float radius = radius_of(first + lane()), margin = 2 * depth_of(first);
    const Levels levels = job.min_drop ? job.rings[bearing * RINGS + first + lane()] : Levels{ordered(INF), 0};
    const float3 place = {eye.x + direction[0] * radius, eye.y + direction[BEARINGS] * radius, job.plane};
    const u32 at_obstacle = __ballot_sync(WHOLE_WARP, radius + margin > nearest);
    const u32 known = __ballot_sync(WHOLE_WARP, old_cell(job, memory_cell(job, place)).state == FLOOR) & ~at_obstacle;
    const auto known_until = [&](u32 rings) { return rings ? radius_of(first + WARP - 1 - __clz(rings)) : known_before; };

    u32 coming = __ballot_sync(WHOLE_WARP, levels.bottom != ordered(INF) && radius - margin < nearest), floor = 0;
    for (; coming && !walk.is_over; coming &= coming - 1) {
      const int i = __ffs(coming) - 1;
      const float bottom = from_ordered(__shfl_sync(WHOLE_WARP, levels.bottom, i));
      const float top = from_ordered(__shfl_sync(WHOLE_WARP, levels.top, i));
      floor |= u32(walk.step(first + i, bottom, top, at_obstacle >> i & 1, known_until(known & ((2u << i) - 1)))) << i;
    }
    known_before = known_until(known);
    if (lane() == 0) job.floor_rings[bearing * RING_WORDS + word] = floor & ~at_obstacle;
  }
  if (lane() == 0) job.found_drops[bearing] = walk.is_over ? walk.drop : no_drop();
}

// A drop counts if most of the five bearings around it agree, since stray returns come singly.
DEVICE Drop confirmed_drop(const Job& job, int bearing) {
  const auto has_drop = [&](int step) { return job.found_drops[beside(bearing, step)].safe < INF; };
  if (has_drop(-2) + has_drop(-1) + has_drop(0) + has_drop(1) + has_drop(2) < 3) return no_drop();
  return job.found_drops[beside(bearing, has_drop(0) ? 0 : has_drop(-1) ? -1 : 1)];
}

// The rings just before one with floor count too, since a moving lidar's rings skip some.
DEVICE bool is_seen_floor(const Job& job, Sight sight) {
  const auto has_floor = [&](int ring) { return ring < RINGS && job.floor_rings[sight.direction * RING_WORDS + ring / WARP] >> ring % WARP & 1; };
  const int ring = ring_of(sight.range);
  return has_floor(ring + 1) || (ring + 2 < NEAR_RINGS && has_floor(ring + 2));
}
