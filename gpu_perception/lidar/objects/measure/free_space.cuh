// What a scan saw through: the counterpart of free_space.py.
#include "frames/directions.cuh"
#include "lidar/objects/job.cuh"

DEVICE void add_return(const Job& job, int sensor, float3 p) {
  const Ray ray(p - offset_of(job.viewpoints, sensor));
  atomicMin(&job.nearest[sensor * PIXELS + ray.pixel()], ordered(ray.range));
  bool& used = job.used[sensor * ROWS + ray.row];
  if (!used) used = true;
}

// A 2D laser has no beams above and below, so those to either side suffice. The rows are all that it fills.
DEVICE float free_range_in_plane(const int* nearest, int first_row, int last_row, int column) {
  constexpr int SIZES[][2] = WINDOWS;
  float least = INF;
#pragma unroll
  for (int window = 0; window < sizeof(SIZES) / sizeof(*SIZES); ++window) {
    int sides = 0;
    for (int y = first_row; y <= last_row; ++y)
      for (int step = -SIZES[window][0]; step <= SIZES[window][0]; ++step) {
        const float range = from_ordered(nearest[y * COLUMNS + wrapped(column + step)]);
        least = fminf(least, range);
        if (range < INF && step) sides |= 1 << (step > 0);
      }
    if (sides == 0b11) return least;
  }
  return least == INF ? INF : 0;
}

DEVICE float free_range(const int* nearest, int row, int column) {
  constexpr int SIZES[][2] = WINDOWS;
  float least = INF;
#pragma unroll
  for (int window = 0; window < sizeof(SIZES) / sizeof(*SIZES); ++window) {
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
  return least == INF ? INF : 0;
}

// Turns the nearest returns into this frame's images of free ranges.
KERNEL find_free_ranges(const Job& __restrict__ job, Counters& counters) {
  constexpr int SIZES[][2] = WINDOWS, HIGHEST = SIZES[sizeof(SIZES) / sizeof(*SIZES) - 1][1];
  const FreeSpace& free = job.now.free;
  for (int i : each_thread(free.sensors * PIXELS)) {  // a warp stays within one row
    const int sensor = i / PIXELS, row = i / COLUMNS % ROWS, column = i % COLUMNS;
    int first = ROWS, last = NONE;
    for (int y : Range(lane(), ROWS, WARP))
      if (job.used[sensor * ROWS + y]) first = min(first, y), last = y;
    first = warp_min(first), last = warp_max(last);
    const int* nearest = job.nearest + sensor * PIXELS;
    free.ranges[i] = last - first < PLANAR_ROWS ? (abs(row - first) <= PLANAR_ROWS ? free_range_in_plane(nearest, first, last, column) : INF)
                     : row >= first - HIGHEST && row <= last + HIGHEST ? free_range(nearest, row, column) : INF;
  }
  for (int sensor : each_thread(free.sensors)) offsets_of(free)[sensor] = offset_of(job.viewpoints, sensor);
}

enum Sight { HIDDEN, OCCUPIED, SEEN_THROUGH, VOID };

// What that scan saw of the place. One sensor suffices, except for a void.
DEVICE Sight look_at(const FreeSpace& free, float3 p) {
  if (!exists(p)) return HIDDEN;
  bool occupied = false, seen_through = false, is_void = true;
  for (int sensor = 0; sensor < free.sensors; ++sensor) {
    const Ray ray(p - offsets_of(free)[sensor]);
    const float beyond = free.ranges[sensor * PIXELS + ray.pixel()] - ray.range, margin = ray.range * MARGIN_SLOPE + MARGIN;
    occupied |= fabsf(beyond) <= margin, seen_through |= beyond > margin && beyond < INF, is_void &= beyond == INF;
  }
  return occupied ? OCCUPIED : seen_through ? SEEN_THROUGH : is_void ? VOID : HIDDEN;
}
