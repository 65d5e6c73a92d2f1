// Finds a lidar's lone returns: the counterpart of snow.py, which describes them.
#include "frames/cloud.cuh"
#include "frames/directions.cuh"

DEVICE Ray ray_to(float3 p) {
  const auto tame = [](float value) { return clamp(value, -FARTHEST, FARTHEST); };
  return Ray({tame(p.x), tame(p.y), tame(p.z)});
}

// Empties the range image.
KERNEL clear_ranges(int* nearest) {
  for (int pixel : each_thread(ROWS * COLUMNS)) nearest[pixel] = ordered(INF);
}

// Reads the cloud; writes the nearest return in each direction.
KERNEL project_returns(const __grid_constant__ Cloud cloud, int* nearest) {
  for (int i : each_thread(cloud.count)) {
    const float3 p = read_point(cloud, i);
    if (!is_valid(cloud, p)) continue;
    const Ray ray = ray_to(p);
    atomicMin(&nearest[ray.pixel()], ordered(ray.range));
  }
}

DEVICE bool is_flake(const int* nearest, float3 p, float snow_range) {
  const Ray ray = ray_to(p);
  if (ray.range >= snow_range) return false;
  const float tolerance = ray.range * SAME_SURFACE_SLOPE + SAME_SURFACE;
  int neighbours = 0, nearer = 0;
  for (int row = max(ray.row - WINDOW_ROWS, 0); row <= min(ray.row + WINDOW_ROWS, ROWS - 1); ++row)
    for (int step = -WINDOW_COLUMNS; step <= WINDOW_COLUMNS; ++step) {
      if (row == ray.row && !step) continue;
      const float beyond = from_ordered(nearest[row * COLUMNS + wrapped(ray.column + step)]) - ray.range;
      neighbours += fabsf(beyond) <= tolerance, nearer += beyond < -tolerance;
    }
  return neighbours < FEWEST_NEIGHBOURS && nearer <= MOST_NEARER;
}
