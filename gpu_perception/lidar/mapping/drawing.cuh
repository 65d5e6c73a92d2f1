// From the memories to the results, in the map's frame: the counterpart of drawing.py.
#include "lidar/mapping/bearings.cuh"

DEVICE Sight from_scan_origin(const Job& job, float3 p) {
  const float x = p.x + job.shift.x, y = p.y + job.shift.y, angle = pseudo_angle(x, y);
  int passed = 0;  // edges, by bisection
  for (int beyond = job.ray_count; passed < beyond;) {
    const int middle = (passed + beyond) / 2;
    if (job.ray_edges[middle] <= angle) passed = middle + 1;
    else beyond = middle;
  }
  return {(passed + job.first_ray) % job.ray_count, sqrtf(x * x + y * y)};
}

DEVICE void occupy(const Job& job, float3 p) {
  const int cell = cell_at(job, p.x + job.to_grid[0], p.y + job.to_grid[1]);
  if (cell != NONE) job.has_obstacle[cell] = true;
}

// An obstacle that only the memories have.
DEVICE void draw_unseen(const Job& job, float3 p) {
  occupy(job, p);
  const Sight sight = from_scan_origin(job, p);
  lower_to(job.remembered[sight.direction], ordered(sight.range));
}

DEVICE int shown_at(const Job& job, float x, float y) {
  const int cell = memory_cell(job, {x, y, job.plane}), state = cell == NONE ? UNSEEN : job.cells[cell].state;
  return state == HOLE ? OCCUPIED : state == OPEN || state == FLOOR ? FREE : UNKNOWN;
}

// By a warp.
DEVICE float range_of(const Job& job, int ray) {
  const int widest = min(job.ray_count / 8, WIDEST_MARK);
  float nearest = nearest_range(job.rays[ray]);
  for (int step = lane() - widest; step <= widest; step += WARP) {
    const float range = from_ordered(job.remembered[(ray + step + job.ray_count) % job.ray_count]);
    if (job.mark_width / range + 0.5f >= abs(step)) nearest = fminf(nearest, range);
  }
  nearest = warp_min(nearest);
  if (nearest < job.map_range) return nearest;
  const float farthest = from_ordered(job.rays[ray].farthest);
  if (farthest > 0 && farthest >= job.clear_range) return INF;

  const float x = job.ray_directions[ray], y = job.ray_directions[job.ray_count + ray];
  bool is_free = true;
  for (int step = lane(); step < job.clear_cells; step += WARP)
    is_free &= shown_at(job, x * middle_of(job, step) - job.shift.x, y * middle_of(job, step) - job.shift.y) == FREE;
  return __all_sync(WHOLE_WARP, is_free) ? INF : NOT_A_NUMBER;
}

// Reads the cells and the rays; writes the grid and the scan.
KERNEL draw_map(const Job& __restrict__ job, Counters& counters) {
  for (int ray : each_warp(job.ray_count)) {
    const float range = range_of(job, ray);
    if (lane() == 0) job.ranges[ray] = range;
  }
  for (int word : each_thread(cell_count(job) / 4)) {  // whole words, since they go to the host
    u32 states = 0;
    for (int i = 0; i < 4; ++i) {
      const int cell = 4 * word + i;
      const float x = middle_of(job, cell % job.side) - job.to_grid[0], y = middle_of(job, cell / job.side) - job.to_grid[1];
      states |= u32(u8(job.has_obstacle[cell] ? OCCUPIED : shown_at(job, x, y))) << 8 * i;
    }
    reinterpret_cast<u32*>(job.grid)[word] = states;
  }
}
