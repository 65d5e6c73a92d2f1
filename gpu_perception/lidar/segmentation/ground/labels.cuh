// Step 4: from the surface to each point's height and label.
#include "lidar/segmentation/ground/job.cuh"

DEVICE bool is_underground(const Point& point) {
  return point.z < -(UNDERGROUND_DEPTH + UNDERGROUND_SLOPE * point.range);
}

// The ground is thinner beside and under obstacles.
DEVICE bool is_on_the_ground(const Job& job, const Point& point) {
  const float in_open = job.thicknesses[cell_of(point)], at_foot = fminf(in_open, FOOT);
  const float beside = fminf(in_open, fmaxf(STEP * job.thickness, FOOT));
  const bool covered = job.covered[column_of(point)], flat = job.cells[cell_of(point)].flat;
  return covered || point.direction == EDGE_ON ? fabsf(point.z) <= at_foot : point.z <= (flat ? in_open : beside);
}

// Reads the surface; writes each point's height, and marks the columns in which something stands.
KERNEL measure_heights(const Job& __restrict__ job, Counters& counters) {
  if (blockIdx.x * THREADS >= job.cloud.count) return;
  int underground = 0;
  for (int i : each_thread(job.cloud.count)) {
    Point point = job.points[i];
    if (point.column_ring == INVALID || !counters.has_plane) {
      job.results.heights[i] = NOT_A_NUMBER;
      continue;
    }
    const float3 p = levelled(job.cloud, read_point(job.cloud, i));
    point.z = (p.z - height_at(counters.plane, p.x, p.y)) - job.surface[cell_of(point)];
    job.results.heights[i] = job.points[i].z = point.z;
    const float above = point.z - job.thicknesses[cell_of(point)];
    if (above > 0 && above < COVER + COVER_SLOPE * point.range) job.covered[column_of(point)] = true;
    underground += is_underground(point);
  }
  add_up(counters.underground, underground);
}

// So many are no reflections. The ground is wrong, and they must not be dropped.
DEVICE bool too_many_underground(const Counters& counters) { return 3 * counters.underground > counters.points.valid; }

DEVICE u32 label_of(const Job& job, const Counters& counters, const Point& point) {
  if (!counters.has_plane) return job.other_label;
  if (is_underground(point)) return too_many_underground(counters) ? job.other_label : job.underground_label;
  return is_on_the_ground(job, point) ? job.ground_label : job.other_label;
}

// Reads the heights and the columns; writes the other results.
KERNEL label_points(const Job& __restrict__ job, Counters& counters) {
  if (!job.results.labels) return;
  for (int i : each_thread(job.cloud.count)) {
    const Point point = job.points[i];
    const bool valid = point.column_ring != INVALID;
    write_result(job.results, i, valid, valid ? label_of(job, counters, point) : 0, valid);
  }
}
