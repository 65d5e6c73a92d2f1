// Mapping: the counterpart of cpu.py. __init__.py describes the steps.
#include "gpu/compaction.cuh"
#include "lidar/mapping/bearings.cuh"

class Point {
 public:
  float3 at;
  float height;
  bool counts, is_ground, is_obstacle;  // it counts unless it is invalid, the robot's own, or overhead

  DEVICE Point(const Job& job, int point) {
    const auto tame = [](float value) { return clamp(value, -FARTHEST, FARTHEST); };
    const float3 given = read_point(job.cloud, point);
    at = rotate(job.cloud, {tame(given.x), tame(given.y), tame(given.z)});
    is_ground = contains(job.ground_labels, read_label(job.labels, point));
    height = job.heights.data ? read_float(job.heights, point) : NOT_A_NUMBER;
    // Without a height, all that is known is that the sensors are above the ground.
    if (isnan(height)) height = is_ground ? 0 : fmaxf(at.z, job.low);
    counts = is_valid(job.cloud, given) && !contains(job.ego_box, at + job.shift) && height <= job.high;
    is_obstacle = !is_ground && height >= job.low;
  }

  DEVICE int voxel(const Job& job) const {
    const int cell = cell_of(job, at), layer = is_ground ? LAYERS : fminf((height - job.low) * job.layers_per_metre, LAYERS - 1);
    return counts && cell != NONE && (is_ground || is_obstacle) ? layer * cell_count(job) + cell : NONE;
  }
};

// Empties the voxels, the cells, the rays and the bearings.
KERNEL clear_map(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread((LAYERS + 1) * cell_count(job))) job.voxels[i] = EMPTY;
  for (int i : each_thread(cell_count(job))) job.has_obstacle[i] = job.has_ground[i] = false;
  for (int i : each_thread(job.ray_count)) job.rays[i] = {obstacle_key(INF, 0), 0};
  for (int i : each_thread(bearing_count(job))) job.bearings[i] = {obstacle_key(INF, 0), 0};
  for (int i : each_thread(job.min_drop ? RINGS * bearing_count(job) : 0)) job.rings[i] = {ordered(INF), ordered(-INF)};
}

// Reads the cloud; enters each point in its voxel, its ray, its bearing and its ring.
KERNEL enter_points(const Job& __restrict__ job, Counters& counters) {
  for (int index : each_thread_in_whole_warps(job.cloud.count)) {
    const int i = min(index, job.cloud.count - 1);  // entering the last point again changes nothing
    const Point point(job, i);
    const Sight nowhere = {NONE, 0};
    const Sight bearing = point.counts ? from_sensor(job, sensor_of(job.viewpoints, i), point.at) : nowhere;
    extend(job.bearings, bearing, point.at.z, point.is_obstacle);
    extend(job.rays, point.counts ? from_scan_origin(job, point.at) : nowhere, point.at.z, point.is_obstacle);
    if (job.min_drop && point.counts && !point.is_obstacle) add_to_rings(job, bearing, point.at.z);

    const int voxel = point.voxel(job);
    const bool leads = WarpSegment(voxel).leads;
    if (leads && voxel != NONE) lower_to(job.voxels[voxel], i);
    if (index == i) job.voxel_of[i] = leads ? voxel : NONE;
  }
}

// The items to be thinned are the points, and then the drops.
DEVICE int item_count(const Job& job) { return job.cloud.count + bearing_count(job); }

DEVICE float4 row_of(const Job& job, int item) {
  if (item >= job.cloud.count) {
    const float4 drop = job.drops[item - job.cloud.count];
    return {drop.x, drop.y, drop.z, job.low};
  }
  const Point point(job, item);
  return {point.at.x, point.at.y, point.at.z, point.height};
}

constexpr u64 AN_OBSTACLE = 1ull << 32, SOME_GROUND = 1;

// Ground beyond a drop or under a car is no place to drive, and clearing with it would clear those.
DEVICE u64 weight_of(const Job& job, int item) {
  if (item >= job.cloud.count) {
    const float4 drop = job.drops[item - job.cloud.count];
    return drop.w < INF && cell_of(job, {drop.x, drop.y, drop.z}) != NONE ? AN_OBSTACLE : 0;
  }
  const int voxel = job.voxel_of[item];
  if (voxel == NONE || job.voxels[voxel] != item) return 0;
  if (voxel < LAYERS * cell_count(job)) return AN_OBSTACLE;
  const int sensor = sensor_of(job.viewpoints, item);
  const float3 at = Point(job, item).at;
  const Sight sight = from_sensor(job, sensor, at);
  const bool is_safe = sight.range < job.drops[sight.direction].w;
  return is_safe && !passes_under(job, sight, at.z, offset_of(job.viewpoints, sensor).z) ? SOME_GROUND : 0;
}

// Reads the voxels and the bearings; writes how many points each block keeps, and how far each bearing is free.
KERNEL count_points(const Job& __restrict__ job, Counters& counters) {
  count_kept(item_count(job), job.kept_by_block, [&](int item) { return weight_of(job, item); });
  for (int bearing : each_thread(bearing_count(job))) job.free_ranges[bearing] = free_range(job, bearing);
}

// Reads the voxels; writes the rows of the points that are kept, and marks their cells.
KERNEL write_points(const Job& __restrict__ job, Counters& counters) {
  const u64 kept = kept_by_blocks(job.kept_by_block, gridDim.x);
  if (blockIdx.x == 0 && threadIdx.x == 0) counters.kept = kept;
  const auto write = [&](int item, u64 weight, u64 before) {
    if (!weight) return;
    const float4 row = row_of(job, item);
    const int place = weight == AN_OBSTACLE ? key_major(before) : key_major(kept) + key_minor(before);
    job.rows[place] = {row.x + job.shift.x, row.y + job.shift.y, row.z + job.shift.z, row.w};
    (weight == AN_OBSTACLE ? job.has_obstacle : job.has_ground)[cell_of(job, {row.x, row.y, row.z})] = true;
  };
  place_kept(item_count(job), job.kept_by_block, [&](int item) { return weight_of(job, item); }, write);
}

DEVICE int state_of(const Job& job, int cell) {
  if (job.has_obstacle[cell]) return OCCUPIED;
  const auto middle = [&](int index, int axis) { return (index + 0.5f) * job.resolution - job.to_grid[axis]; };
  bool is_free = job.has_ground[cell];
  for (int sensor = 0; sensor < sensor_count(job.viewpoints); ++sensor) {
    const Sight sight = from_sensor(job, sensor, {middle(cell % job.side, 0), middle(cell / job.side, 1), 0});
    is_free |= sight.range < job.free_ranges[sight.direction];
  }
  return is_free ? FREE : UNKNOWN;
}

// Reads the marks, the free ranges and the rays; writes the grid and the scan.
KERNEL write_map(const Job& __restrict__ job, Counters& counters) {
  for (int word : each_thread(cell_count(job) / 4)) {  // whole words, since they go to the host
    u32 states = 0;
    for (int i = 0; i < 4; ++i) states |= u32(u8(state_of(job, 4 * word + i))) << 8 * i;
    reinterpret_cast<u32*>(job.cells)[word] = states;
  }
  for (int ray : each_thread(job.ray_count)) {
    const float nearest = nearest_range(job.rays[ray]), farthest = from_ordered(job.rays[ray].farthest);
    job.ranges[ray] = nearest < job.map_range ? nearest : farthest > 0 && farthest >= job.clear_range ? INF : NOT_A_NUMBER;
  }
}
