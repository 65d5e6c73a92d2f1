// The data that the steps of mapping share. Points are measured from the sensors, along the map's axes.
#include "frames/cloud.cuh"
#include "frames/ego_box.cuh"
#include "frames/sectors.cuh"

constexpr int NONE = -1, EMPTY = 0x7fffffff;

// A direction's ranges, as integers for the atomics.
struct Extent {
  u64 nearest;   // obstacle: see obstacle_key
  int farthest;  // return, ordered()
};

// The z of a ring's returns that are no obstacles, as ordered() floats.
struct Levels {
  int bottom;
  int top;
};

struct Job {
  Cloud cloud;
  Column labels;
  Column heights;
  Viewpoints viewpoints;
  float3 shift;      // from a point to its place in the map's frame,
  float to_grid[2];  // and to its place from the grid's corner
  float floor;       // NaN if it is not known

  LabelSet ground_labels;
  EgoBox ego_box;
  float low;  // the heights of obstacles
  float high;
  float layers_per_metre;
  float resolution;
  float cells_per_metre;
  int side;
  float map_range;
  float clear_range;
  float min_drop;
  int ray_count;
  int first_ray;            // the one that ends at the first edge
  const float* ray_edges;   // rising pseudo-angles
  const float* directions;  // x of each bearing, and then y

  int* voxel_of;  // each point's, or NONE
  int* voxels;    // the first point in each: LAYERS grids for the obstacles, and one for the ground
  Extent* rays;
  Extent* bearings;    // for each sensor, as the next three
  Levels* rings;
  float4* drops;       // x, y and z of the edge, and how far the floor was seen before it, or INF
  float* free_ranges;
  bool* has_obstacle;  // for each cell, as the next
  bool* has_ground;
  u64* kept_by_block;

  float* ranges;
  u8* cells;
  float4* rows;  // the obstacle points, and then the ground's
};

struct Counters {
  u64 kept;  // pack_key(obstacle points, ground points)
};

struct Sight {
  int direction;
  float range;
};

DEVICE int cell_count(const Job& job) { return job.side * job.side; }
DEVICE int bearing_count(const Job& job) { return sensor_count(job.viewpoints) * BEARINGS; }

DEVICE Sight from_sensor(const Job& job, int sensor, float3 p) {
  const float3 ray = p - offset_of(job.viewpoints, sensor);
  return {sensor * BEARINGS + sector_of(ray.x, ray.y, BEARINGS), sqrtf(ray.x * ray.x + ray.y * ray.y)};
}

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

// NONE outside the grid.
DEVICE int cell_of(const Job& job, float3 p) {
  const float column = floorf((p.x + job.to_grid[0]) * job.cells_per_metre);
  const float row = floorf((p.y + job.to_grid[1]) * job.cells_per_metre);
  return column >= 0 && row >= 0 && column < job.side && row < job.side ? int(row) * job.side + int(column) : NONE;
}

// Sorts by range, and then by z.
DEVICE u64 obstacle_key(float range, float z) { return pack_key(ordered(range), ordered(z) ^ 0x80000000u); }
DEVICE float nearest_range(const Extent& extent) { return from_ordered(key_major(extent.nearest)); }
DEVICE float nearest_z(const Extent& extent) { return from_ordered(key_minor(extent.nearest) ^ 0x80000000u); }

// Looking first spares most atomics, which would queue up under a depth camera's crowded points.
template <class T>
DEVICE void lower_to(T& bound, T value) {
  if (value < bound) atomicMin(&bound, value);
}
DEVICE void raise_to(int& bound, int value) {
  if (value > bound) atomicMax(&bound, value);
}

// By a whole warp, whose points mostly share their direction. That is NONE for a point that does not count.
DEVICE void extend(Extent* extents, Sight sight, float z, bool is_obstacle) {
  const WarpSegment segment(sight.direction);
  const u64 nearest = segment.reduce(obstacle_key(is_obstacle ? sight.range : INF, z), [](u64 a, u64 b) { return min(a, b); });
  const int farthest = segment.greatest(ordered(sight.range));
  if (!segment.leads || sight.direction == NONE) return;
  lower_to(extents[sight.direction].nearest, nearest);
  raise_to(extents[sight.direction].farthest, farthest);
}
