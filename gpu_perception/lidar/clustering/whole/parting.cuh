// Parts a mover from the rack or hedge that it brushes: the counterpart of parting.py.
#include "lidar/clustering/whole/fragments.cuh"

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

// Moves the points that are in a zone, but part of something much longer, to that mover's cell.
KERNEL part_movers(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.zone_count ? job.cloud.count : 0)) {
    const int cell = job.places[i].cell;
    if (cell == NONE) continue;
    const float3 p = level_point(job, i);
    const int zone = zone_of(job, p.x, p.y, p.z);
    if (zone == NONE) continue;
    if (length_of(job.fragments[fragment_of_cell(job, cell)]) <= 2 * job.zones[zone].half_length + SWALLOWED) continue;
    job.places[i].cell = cell_count(counters) + zone;
    counters.has_parted = true;
  }
}

// Empties the fragments, so that they can be measured without what was parted from them.
KERNEL restart_fragments(const Job& __restrict__ job, Counters& counters) {
  for (int id : each_thread(counters.has_parted ? fragment_count(job, counters) : 0))
    start_fragment(job.fragments[id], job.fragments[id].cell);
}
