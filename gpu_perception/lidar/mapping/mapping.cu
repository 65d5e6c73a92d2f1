// Mapping: the counterpart of cpu.py. __init__.py describes the steps.
#include "gpu/compaction.cuh"
#include "lidar/mapping/cells.cuh"
#include "lidar/mapping/drawing.cuh"
#include "lidar/mapping/marks.cuh"

DEVICE int first_cell_item(const Job& job) { return job.cloud.count + job.old_mark_count; }

// Empties all that holds one frame.
KERNEL clear_map(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(cell_count(job))) job.has_obstacle[i] = job.has_ground[i] = job.is_taken[i] = false;
  for (int i : each_thread(job.blocks_across * job.blocks_across)) job.blocks[i] = empty_block();
  for (int i : each_thread(job.ray_count)) job.rays[i] = {obstacle_key(INF, 0), 0}, job.remembered[i] = ordered(INF);
  for (int i : each_thread(bearing_count(job))) job.bearings[i] = {obstacle_key(INF, 0), 0};
  for (int i : each_thread(RINGS * bearing_count(job))) job.rings[i] = {ordered(INF), ordered(-INF)};
  for (int i : each_thread(pixel_count(job))) job.raw_pixels[i] = EMPTY;
}

// Reads the cloud and the open rays; enters each in its voxel, its bearing, its ring and its pixel.
KERNEL enter_points(const Job& __restrict__ job, Counters& counters) {
  int returns = 0;
  for (int index : each_thread_in_whole_warps(job.cloud.count)) {
    const int i = min(index, job.cloud.count - 1);  // entering the last point again changes nothing
    const int sensor = sensor_of(job.viewpoints, i);
    const Point point(job, i);
    const Sight bearing = point.counts ? from_sensor(job, sensor, point.at) : Sight{NONE, 0};
    extend(job.bearings, bearing, point.at.z, point.is_obstacle);
    if (job.min_drop && point.counts && !point.is_obstacle) add_to_rings(job, bearing, point.at.z);
    if (job.window.is_kept && point.is_return) enter_ray(job, Direction(job, sensor, point.at), point.is_ground);

    const float3 at = apply(job.window.to_memory, point.at);
    const int voxel = point.counts && (point.is_ground || point.is_obstacle) ? voxel_at(job, at, point.height, point.is_ground) : NONE;
    if (WarpSegment(voxel).leads && voxel != NONE) claim(job, voxel, i);
    if (index != i) continue;
    job.voxel_of[i] = voxel, returns += point.is_return;
    if (voxel == NONE || point.is_ground) continue;
    job.spans[i] = {ordered(at.z), ordered(at.z), job.window.now, false};
    job.is_taken[voxel % cell_count(job)] = true;
  }
  for (int i : each_thread(job.open_ray_count)) {
    const float4 ray = job.open_rays[i];
    const float3 end = {ray.x, ray.y, ray.z};
    const Sight bearing = from_sensor(job, ray.w, end), in_scan = from_scan_origin(job, end);
    raise_to(job.bearings[bearing.direction].farthest, ordered(bearing.range));
    raise_to(job.rays[in_scan.direction].farthest, ordered(in_scan.range));
    if (job.window.is_kept) enter_ray(job, Direction(job, ray.w, end), false);
  }
  add_up(counters.returns, returns);
}

// Reads the rings and the raw pixels; writes each bearing's drop, and the range images.
KERNEL find_drops(const Job& __restrict__ job, Counters& counters) {
  for (int bearing : each_warp(bearing_count(job))) follow_floor(job, bearing);
  for (int pixel : each_thread(pixel_count(job))) job.pixels[pixel] = widened(job, pixel);
}

DEVICE bool is_of_ground(const Job& job, int voxel) { return voxel >= LAYERS * cell_count(job); }

// Reads the range images; writes the new marks' spans, the old ones' fates, the blocks, and the confirmed drops.
KERNEL review_marks(const Job& __restrict__ job, Counters& counters) {
  for (int bearing : each_thread(bearing_count(job))) job.drops[bearing] = confirmed_drop(job, bearing);
  for (int item : each_thread(job.window.is_kept ? first_cell_item(job) : 0)) {
    if (item >= job.cloud.count) {
      Mark mark = job.old_marks[item - job.cloud.count];
      job.fates[item] = review(job, mark, job.voxel_of[item]);
      job.old_marks[item - job.cloud.count] = mark;
    } else if (const int voxel = job.voxel_of[item]; voxel != NONE && !is_of_ground(job, voxel)) {
      const int owner = owner_of(job, voxel);
      if (owner == item) start_mark(job, item, voxel);
      else widen(job.spans[owner], job.spans[item].bottom, job.spans[item].top);
    }
  }
}

// Ground beyond a drop or under a car is no place to drive, and clearing with it would clear those.
DEVICE bool is_drivable(const Job& job, int point, float3 at) {
  const int sensor = sensor_of(job.viewpoints, point);
  const Sight sight = from_sensor(job, sensor, at);
  return sight.range < job.drops[sight.direction].safe && !passes_under(job, sight, at.z, offset_of(job.viewpoints, sensor).z);
}

// Writes the fates of the points and the old marks, and how far each bearing is free. Draws the points.
KERNEL choose_points(const Job& __restrict__ job, Counters& counters) {
  for (int index : each_thread_in_whole_warps(job.cloud.count)) {
    const int i = min(index, job.cloud.count - 1), voxel = job.voxel_of[i], owner = voxel == NONE ? NONE : owner_of(job, voxel);
    const Point point(job, i);
    const bool is_obstacle = point.counts && point.is_obstacle && !(owner != NONE && is_flake(job, owner, voxel));
    extend(job.rays, point.counts ? from_scan_origin(job, point.at) : Sight{NONE, 0}, point.at.z, is_obstacle);
    if (is_obstacle) occupy(job, point.at);
    const bool is_kept_ground = owner == i && point.is_ground && is_drivable(job, i, point.at);
    if (is_kept_ground) job.has_ground[voxel % cell_count(job)] = true;
    job.fates[i] = is_kept_ground ? KEPT_AS_GROUND : owner == i && is_obstacle ? KEPT : DROPPED;
  }
  for (int i : each_thread(job.old_mark_count)) {
    const int item = job.cloud.count + i;
    if (job.fates[item] == UNLESS_IT_HAS_LEFT) job.fates[item] = has_left(job, job.old_marks[i], job.voxel_of[item]) ? DROPPED : KEPT;
  }
  for (int bearing : each_thread(bearing_count(job))) job.free_ranges[bearing] = free_range(job, bearing);
}

constexpr u64 AN_OBSTACLE = 1ull << 32, SOME_GROUND = 1;

DEVICE u64 weight_of(const Job& job, int item) {
  if (item >= first_cell_item(job)) return job.cells[item - first_cell_item(job)].state == HOLE ? AN_OBSTACLE : 0;
  return job.fates[item] == KEPT ? AN_OBSTACLE : job.fates[item] == KEPT_AS_GROUND ? SOME_GROUND : 0;
}

// Writes the cells, and how many items each block keeps. Empties the voxels.
KERNEL update_cells(const Job& __restrict__ job, Counters& counters) {
  count_kept(first_cell_item(job) + cell_count(job), job.kept_by_block, [&](int item) {
    if (const int cell = item - first_cell_item(job); cell >= 0) job.cells[cell] = updated_cell(job, cell);
    if (item < job.cloud.count && job.voxel_of[item] != NONE) job.voxels[job.voxel_of[item]] = 0;
    return weight_of(job, item);
  });
}

// Returns an item's place and height. An obstacle goes on as the next frame's mark of that number.
DEVICE float4 keep(const Job& job, int item, int number) {
  if (item < job.cloud.count) {
    const Point point(job, item);
    const Span span = job.spans[item];
    if (!point.is_ground)
      job.marks[number] = {apply(job.window.to_memory, point.at), point.height, from_ordered(span.bottom), from_ordered(span.top),
                           span.first_seen, job.window.now};
    return {point.at.x, point.at.y, point.at.z, point.height};
  }
  const int cell = item - first_cell_item(job);
  const Mark mark = cell < 0 ? job.marks[number] = job.old_marks[item - job.cloud.count]
                             : Mark{{middle_of(job, cell % job.side), middle_of(job, cell / job.side), job.cells[cell].level + job.low}, job.low};
  const float3 at = apply(job.window.from_memory, mark.at);
  draw_unseen(job, at);
  return {at.x, at.y, at.z, mark.height};
}

// Writes the marks, and the rows of all that is kept.
KERNEL write_points(const Job& __restrict__ job, Counters& counters) {
  const u64 kept = kept_by_blocks(job.kept_by_block, gridDim.x);
  const auto write = [&](int item, u64 weight, u64 before) {
    if (item == first_cell_item(job)) counters.kept = kept, counters.marks = key_major(before);
    if (!weight) return;
    const float4 row = keep(job, item, key_major(before));
    const int place = weight == AN_OBSTACLE ? key_major(before) : key_major(kept) + key_minor(before);
    job.rows[place] = {row.x + job.shift.x, row.y + job.shift.y, row.z + job.shift.z, row.w};
  };
  place_kept(first_cell_item(job) + cell_count(job), job.kept_by_block, [&](int item) { return weight_of(job, item); }, write);
}
