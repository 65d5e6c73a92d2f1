// What a scan saw through: the counterpart of free_space.py.
#include "frames/directions.cuh"
#include "lidar/objects/motion/job.cuh"

DEVICE void add_return(const Job& job, int sensor, float3 p) {
  const Ray ray(p - offset_of(job.viewpoints, sensor));
  atomicMin(&job.nearest[sensor * PIXELS + ray.pixel()], ordered(ray.range));
  bool* used = job.used + sensor * LINES;
  if (!used[ray.column]) used[ray.column] = true;
  if (!used[COLUMNS + ray.row]) used[COLUMNS + ray.row] = true;
}

DEVICE float free_range(const Job& job, int sensor, int row, int column) {
  const int* nearest = job.nearest + sensor * PIXELS;
  const bool* used = job.used + sensor * LINES;
  constexpr int SIZES[][2] = WINDOWS, LAST = sizeof(SIZES) / sizeof(*SIZES) - 1;
  constexpr int WIDEST = SIZES[LAST][0], HIGHEST = SIZES[LAST][1];
  bool near_returns = false, in_view = job.lacks_ground;  // most rows have none, and this spares their search
  for (int y = max(row - HIGHEST, 0); y <= min(row + HIGHEST, ROWS - 1); ++y) near_returns |= used[COLUMNS + y];

  float least = INF;
#pragma unroll
  for (int window = 0; window <= LAST; ++window) {
    if (!near_returns) break;
    const int width = SIZES[window][0], height = SIZES[window][1];
    int quadrants = 0;
    for (int y = max(row - height, 0); y <= min(row + height, ROWS - 1); ++y)
#pragma unroll
      for (int step = -width; step <= width; ++step) {
        const float range = from_ordered(nearest[y * COLUMNS + wrapped(column + step)]);
        least = fminf(least, range);
        if (range < INF && step && y != row) quadrants |= 1 << (2 * (y > row) + (step > 0));
      }
    if (quadrants == 0b1111) return least;
  }
  for (int step = -WIDEST; step <= WIDEST; ++step) in_view |= used[wrapped(column + step)];
  return least == INF && in_view ? INF : 0;
}

// Turns the nearest returns into this frame's images of free ranges.
KERNEL find_free_ranges(const Job& __restrict__ job, Counters& counters) {
  const FreeSpace& free = job.now.free;
  for (int i : each_thread(free.sensors * PIXELS)) free.ranges[i] = free_range(job, i / PIXELS, i / COLUMNS % ROWS, i % COLUMNS);
  for (int sensor : each_thread(free.sensors)) offsets_of(free)[sensor] = offset_of(job.viewpoints, sensor);
}

enum Sight { HIDDEN, OCCUPIED, SEEN_THROUGH, VOID };

// What that scan saw of the place. One sensor suffices, except that it is no void if something hid it from another.
DEVICE Sight look_at(const FreeSpace& free, float3 p) {
  if (!exists(p)) return HIDDEN;
  bool occupied = false, seen_through = false, is_void = false, has_return = false;
  for (int sensor = 0; sensor < free.sensors; ++sensor) {
    const Ray ray(p - offsets_of(free)[sensor]);
    const float reached = free.ranges[sensor * PIXELS + ray.pixel()], beyond = reached - ray.range;
    const float margin = ray.range * MARGIN_SLOPE + MARGIN;
    occupied |= fabsf(beyond) <= margin, seen_through |= beyond > margin && reached < INF;
    is_void |= reached == INF, has_return |= reached > 0 && reached < INF;
  }
  return occupied ? OCCUPIED : seen_through ? SEEN_THROUGH : is_void && !has_return ? VOID : HIDDEN;
}
