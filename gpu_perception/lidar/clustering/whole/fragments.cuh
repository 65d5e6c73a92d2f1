// Groups of points and their outlines: the counterpart of fragments.py.
#include "lidar/clustering/whole/shadows.cuh"

// A fragment's bounds, after one for each axis.
constexpr int X = 0, Y = AXES / 2, Z = AXES, HEIGHT = AXES + 1, BOUNDS = AXES + 2;
static_assert(sizeof(Fragment::low) == BOUNDS * sizeof(int));

// The first are the movers', and the next the tiles.
DEVICE int fragment_count(const Job& job, const Counters& counters) { return job.first_component + counters.components; }

DEVICE int fragment_of_cell(const Job& job, int cell) { return job.cells[job.cells[cell].root].fragment; }

DEVICE float low_of(const Fragment& fragment, int bound) { return from_ordered(fragment.low[bound]); }
DEVICE float high_of(const Fragment& fragment, int bound) { return from_ordered(fragment.high[bound]); }
DEVICE float extent_of(const Fragment& fragment, int bound) { return high_of(fragment, bound) - low_of(fragment, bound); }

DEVICE float length_of(const Fragment& fragment) {
  float length = 0;
  for (int axis = 0; axis < AXES; ++axis) length = fmaxf(length, extent_of(fragment, axis));
  return length;
}

// How far above the ground it starts; 0 if that is unknown.
DEVICE float clearance_of(const Fragment& fragment) {
  return isfinite(low_of(fragment, HEIGHT)) ? low_of(fragment, HEIGHT) : 0;
}

DEVICE float2 centre_of(const Fragment& fragment) {
  return {(low_of(fragment, X) + high_of(fragment, X)) / 2, (low_of(fragment, Y) + high_of(fragment, Y)) / 2};
}

DEVICE float3 level_point(const Job& job, int point) { return clamped(rotate(job.cloud, read_point(job.cloud, point))); }

DEVICE void start_fragment(Fragment& fragment, int cell) {
  for (int bound = 0; bound < BOUNDS; ++bound) fragment.low[bound] = ordered(INF), fragment.high[bound] = ordered(-INF);
  fragment.size = 0, fragment.first_point = 0x7fffffff, fragment.cell = cell, fragment.joined = NONE;
}

// Gives each component an empty fragment, and each mover and tile one with a cell of its own behind the real ones.
KERNEL list_fragments(const Job& __restrict__ job, Counters& counters) {
  const int cells = cell_count(counters);
  for (int id : each_thread(cells + job.first_component)) {
    Cell& cell = job.cells[id];
    if (id >= cells) cell.root = id, cell.cluster = NONE;
    if (cell.root != id) continue;
    cell.fragment = id >= cells ? id - cells : job.first_component + atomicAdd(&counters.components, 1);
    start_fragment(job.fragments[cell.fragment], id);
  }
  for (int zone : each_thread(job.zone_count)) job.zones[zone] = job.given_zones[zone];
}

// Adds every point to its fragment. The second time, only if some were parted.
KERNEL measure_fragments(const Job& __restrict__ job, Counters& counters, int again) {
  if (again && !counters.has_parted) return;
  for (int i : each_thread_in_whole_warps(job.cloud.count)) {
    const int cell = i < job.cloud.count ? job.places[i].cell : NONE;
    const int id = cell == NONE ? NONE : fragment_of_cell(job, cell);
    if (!__any_sync(WHOLE_WARP, id != NONE)) continue;
    const float3 p = id == NONE ? float3{} : level_point(job, i);
    const float height = id == NONE ? 0 : height_above_ground(job, i);
    const WarpSegment segment(id);
    int low[BOUNDS], high[BOUNDS];
#pragma unroll
    for (int bound = 0; bound < BOUNDS; ++bound) {
      const float value = bound < Z    ? p.x * job.axes[2 * bound] + p.y * job.axes[2 * bound + 1]
                          : bound == Z ? p.z
                                       : isfinite(height) ? height : INF;
      low[bound] = segment.least(ordered(value)), high[bound] = segment.greatest(ordered(value));
    }
    if (id == NONE || !segment.leads) continue;
    Fragment& fragment = job.fragments[id];
    const Fragment seen = fragment;  // as in grow
#pragma unroll
    for (int bound = 0; bound < BOUNDS; ++bound) {
      if (low[bound] < seen.low[bound]) atomicMin(&fragment.low[bound], low[bound]);
      if (high[bound] > seen.high[bound]) atomicMax(&fragment.high[bound], high[bound]);
    }
    if (i < seen.first_point) atomicMin(&fragment.first_point, i);
    atomicAdd(&fragment.size, segment.length);
  }
}
