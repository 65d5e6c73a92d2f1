// Keeps the fragments that are within the limits: the counterpart of selection.py.
#include "lidar/clustering/whole/structure.cuh"
#include "lidar/clustering/whole/scaling.cuh"

DEVICE bool is_ego(const Job& job, const Fragment& fragment) {
  float reach = 0;
  for (int axis = 0; axis < AXES; ++axis) reach = fmaxf(reach, fmaxf(high_of(fragment, axis), -low_of(fragment, axis)));
  const bool floats = clearance_of(fragment) > EGO_HEIGHT && high_of(fragment, Z) < 0;
  return reach < job.ego_radius && floats && extent_of(fragment, Z) < MARGIN;
}

// By how much the fragment's box reaches down.
DEVICE float drop_of(const Job& job, const Fragment& fragment) {
  const float clearance = clearance_of(fragment);
  return job.extend_to_ground && clearance > 0 && clearance < LONGEST_DROP ? clearance : 0;
}

// Reads the fragments; writes a sort key for each that is kept, and the cells as if it were a component.
KERNEL select_fragments(const Job& __restrict__ job, Counters& counters) {
  for (int id : each_thread(cell_count(counters) + job.first_component)) {
    int fragment = fragment_of_cell(job, id);
    while (job.fragments[fragment].joined != NONE) fragment = job.fragments[fragment].joined;
    job.cells[id].root = job.fragments[fragment].cell;
  }
  for (int id : each_thread(fragment_count(job, counters))) {
    const Fragment& fragment = job.fragments[id];
    if (!fragment.size) continue;
    job.cells[fragment.cell].component_size = fragment.size;
    const float length = length_of(fragment), height = extent_of(fragment, Z);
    const float needed =
        job.growth_range ? fewest_points(centre_of(fragment), job.min_points, job.growth_range) : job.min_points;
    if (fragment.size > job.max_points || length > job.max_size[0] || height > job.max_size[1])
      atomicAdd(&counters.oversized, 1);
    else if (fragment.size >= needed && length >= job.min_size[0] && height >= job.min_size[1] && !is_ego(job, fragment))
      job.keys[atomicAdd(&counters.clusters, 1)] = pack_key(~fragment.size, fragment.first_point);
  }
  if (job.labels.data) empty_slots(job);  // for the votes
}
