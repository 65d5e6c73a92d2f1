// Step 1: from points to cells.
#include "lidar/segmentation/ground/job.cuh"

// Looking first spares most atomics, which would queue up in a depth camera's crowded cells.
DEVICE void lower_to(int& bound, float z) {
  if (ordered(z) < bound) atomicMin(&bound, ordered(z));
}
DEVICE void raise_to(int& bound, float z) {
  if (ordered(z) > bound) atomicMax(&bound, ordered(z));
}

DEVICE bool is_hidden(const Job& job, const Point& point) {
  if (point.direction < 0) return false;
  if (job.floor_is_known && point.z < job.floor - MIRRORED_DEPTH && job.max_slope * point.range < MIRRORED_DEPTH) return true;
  return point.z < from_ordered(job.highest[point.direction]) - (HIDDEN_DEPTH + HIDDEN_SLOPE * point.range);
}

DEVICE float overhang_from(float lowest, int ring) {
  return lowest + fminf(OVERHANG + OVERHANG_SLOPE * radius_of(ring), OVERHANG_LIMIT);
}

// The rings before and behind count too, since a wall's returns may fall on either side of an edge.
DEVICE bool is_flat(const Cell* cells, int ring, int sector, float span) {
  const Cell own = cells[ring * SECTORS + sector];
  const float lowest = from_ordered(own.lowest), depth = depth_of(ring);
  bool upright = from_ordered(own.top) > lowest + (span + FLAT_SLOPE * depth);
  for (int other = ring - 1; other <= ring + 1; other += 2) {
    if (other < 0 || other == RINGS) continue;
    const Cell& neighbour = cells[other * SECTORS + sector];
    upright |= (from_ordered(neighbour.top) > lowest + (span + FLAT_SLOPE_TO_NEIGHBOUR * depth)) &
               (from_ordered(neighbour.lowest) < overhang_from(lowest, ring));
  }
  return !upright;
}

// From the point's own sensor.
DEVICE int direction_to(const Viewpoints& viewpoints, int point, float3 p) {
  const int sensor = sensor_of(viewpoints, point);
  const float3 eye = offset_of(viewpoints, sensor), ray = p - eye;
  if (viewpoints.count && ray.z > -LEVEL_RAY && p.z < fmaxf(eye.z, 0) + LEVEL_RAY) return EDGE_ON;
  const float range = sqrtf(ray.x * ray.x + ray.y * ray.y);
  const int elevation = min(int(-ray.z / fmaxf(range + fabsf(ray.z), 1e-20f) * ELEVATIONS), ELEVATIONS - 1);
  return elevation < GRAZING ? INVALID : (sensor * ELEVATIONS + elevation) * SECTORS + sector_of(ray.x, ray.y, SECTORS);
}

// Empties the cells, the directions and the columns.
KERNEL clear_grid(const Job& __restrict__ job, Counters& counters) {
  for (int cell : each_thread(CELLS)) job.cells[cell] = {ordered(INF), ordered(INF), ordered(-INF), true};
  for (int direction : each_thread(sensor_count(job.viewpoints) * ELEVATIONS * SECTORS))
    job.highest[direction] = ordered(-INF);
  for (int column : each_thread(CELLS * COLUMNS)) job.covered[column] = false;
}

// Reads the cloud; writes the points, and the highest return in each direction.
KERNEL locate_points(const Job& __restrict__ job, Counters& counters) {
  if (blockIdx.x * THREADS >= job.cloud.count) return;
  PointCounts counts = {};
  int rings = 0;
  for (int i : each_thread(job.cloud.count)) {
    const float3 given = read_point(job.cloud, i);
    if (!is_valid(job.cloud, given)) {
      job.points[i] = {0, 0, INVALID, 0, INVALID};
      continue;
    }
    const float3 p = levelled(job.cloud, given);
    const float range = sqrtf(p.x * p.x + p.y * p.y);
    const short column_ring = column_ring_of(range), sector = sector_of(p.x, p.y, SECTORS);
    const int direction = direction_to(job.viewpoints, i, p);
    job.points[i] = {p.z, range, column_ring, sector, direction};
    if (direction >= 0) raise_to(job.highest[direction], p.z);

    counts.valid += 1;
    counts.nearby += range < NEARBY;
    counts.around_z_axis += p.z > OPTICAL_SLOPE * range;
    rings = max(rings, column_ring / COLUMNS + 1);
  }
  add_up(counters.points, counts);
  rings = block_max(rings);
  if (threadIdx.x == 0) atomicMax(&counters.rings, rings);
}

// Reads the points; writes each cell's lowest returns.
KERNEL find_lowest(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.cloud.count)) {
    const Point point = job.points[i];
    if (point.column_ring == INVALID || point.direction == EDGE_ON) continue;
    Cell& cell = job.cells[cell_of(point)];
    lower_to(is_hidden(job, point) ? cell.lowest_hidden : cell.lowest, point.z);
  }
}

// Reads the points and the lowest returns; writes each cell's top.
KERNEL find_tops(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.cloud.count)) {
    const Point point = job.points[i];
    if (point.column_ring == INVALID) continue;
    Cell& cell = job.cells[cell_of(point)];
    const bool overhangs = point.z >= overhang_from(from_ordered(cell.lowest), ring_of(point));
    if (!is_hidden(job, point) && !overhangs) raise_to(cell.top, point.z);
  }
}
