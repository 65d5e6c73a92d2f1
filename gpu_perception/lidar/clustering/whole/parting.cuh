// Parts a mover from the rack or hedge that it brushes: the counterpart of parting.py.
#include "lidar/clustering/whole/structure.cuh"

// The first zone that the place is in, or NONE.
DEVICE int zone_of(const Job& job, float x, float y, float z) {
  for (int i = 0; i < job.zone_count; ++i) {
    const Zone zone = job.zones[i];
    const float dx = x - zone.x, dy = y - zone.y;
    const float along = dx * zone.cos + dy * zone.sin, across = dy * zone.cos - dx * zone.sin;
    if (fabsf(along) <= zone.half_length && fabsf(across) <= zone.half_width && z <= zone.top) return i;
  }
  return NONE;
}

// Writes each fragment's length, and whether it is structure.
KERNEL judge_fragments(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(counters.components)) {
    Fragment& fragment = job.fragments[job.first_component + i];
    fragment.length = length_of(fragment), fragment.is_structure = job.cut_structure && is_structure(job, fragment);
  }
}

// A car that shows more of itself looks just like one that a wall has swallowed, so only small movers are parted.
DEVICE bool swallows(const Fragment& fragment, const Zone& zone) {
  return 2 * zone.half_length <= RIDER_LENGTH && fragment.length > 2 * zone.half_length + SWALLOWED;
}

// Moves the points of a swallowed mover to its cell, and those of structure to their tile's.
KERNEL part_points(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.first_component ? job.cloud.count : 0)) {
    const int cell = job.places[i].cell;
    if (cell == NONE) continue;
    const Fragment& fragment = job.fragments[fragment_of_cell(job, cell)];
    const float3 p = level_point(job, i);
    const int zone = zone_of(job, p.x, p.y, p.z), tile = fragment.is_structure ? tile_of(job, p) : NONE;
    const bool is_swallowed = zone != NONE && swallows(fragment, job.zones[zone]);
    if (!is_swallowed && tile == NONE) continue;
    job.places[i].cell = cell_count(counters) + (is_swallowed ? zone : job.zone_count + tile);
    if (!counters.has_parted) counters.has_parted = true;
  }
}

// Empties the fragments, so that they can be measured without what was parted from them.
KERNEL restart_fragments(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(counters.has_parted ? counters.components : 0))
    start_fragment(job.fragments[job.first_component + i], job.fragments[job.first_component + i].cell);
}
