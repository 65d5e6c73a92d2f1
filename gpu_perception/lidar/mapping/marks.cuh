// The obstacles that are remembered, one in each voxel: the counterpart of marks.py, which has the idea.
#include "lidar/mapping/range_images.cuh"

constexpr int NEVER = 1 << 30;

enum Fate : u8 { DROPPED, KEPT, KEPT_AS_GROUND, UNLESS_IT_HAS_LEFT };

// Of a place in the memory.
DEVICE int voxel_at(const Job& job, float3 at, float height, bool is_ground) {
  const int cell = cell_at(job, at.x, at.y), layer = is_ground ? LAYERS : fminf((height - job.low) * job.layers_per_metre, LAYERS - 1);
  return cell == NONE ? NONE : layer * cell_count(job) + cell;
}

// A voxel holds its first point so that 0 means none.
DEVICE void claim(const Job& job, int voxel, int point) { raise_to(job.voxels[voxel], EMPTY - point); }
DEVICE int owner_of(const Job& job, int voxel) { return job.voxels[voxel] ? EMPTY - job.voxels[voxel] : NONE; }

DEVICE Block& block_of(const Job& job, int voxel) {
  const int cell = voxel % cell_count(job);
  return job.blocks[(cell / job.side / job.block_side + 1) * job.blocks_across + cell % job.side / job.block_side + 1];
}

DEVICE Block empty_block() { return {0, NEVER, NEVER, -NEVER, ordered(NEVER), ordered(-NEVER)}; }

// A voxel's block and the eight around it, as one.
DEVICE Block blocks_around(const Job& job, int voxel) {
  const Block* middle = &block_of(job, voxel);
  Block all = empty_block();
  for (int i = 0; i < 9; ++i) {
    const Block one = middle[(i / 3 - 1) * job.blocks_across + i % 3 - 1];
    all = {all.marks + one.marks, NEVER, min(all.first_seen, one.first_seen), max(all.last_seen, one.last_seen),
           min(all.bottom, one.bottom), max(all.top, one.top)};
  }
  return all;
}

DEVICE bool is_beside_a_new_mark(const Job& job, int voxel) {
  const int cell = voxel % cell_count(job);
  bool found = false;
  for (int i = 0; i < 9; ++i) {
    const int row = clamp(cell / job.side + i / 3 - 1, 0, job.side - 1), column = clamp(cell % job.side + i % 3 - 1, 0, job.side - 1);
    found |= job.is_taken[row * job.side + column];
  }
  return found;
}

DEVICE void widen(Span& span, int bottom, int top) {
  lower_to(span.bottom, bottom);
  raise_to(span.top, top);
}

// A voxel's first point reaches up and down to the next beams, where those hit the same surface.
DEVICE void start_mark(const Job& job, int index, int voxel) {
  const Point point(job, index);
  const Direction seen(job, sensor_of(job.viewpoints, index), point.at);
  const Ray below = ray_below(job, seen), above = ray_above(job, seen, 1);
  const auto gap_to = [&](Ray ray) { return fabsf(ray.sine - seen.sine) * seen.range; };
  const auto reach_to = [&](Ray ray) {
    if (fabsf(ray.range - seen.range) < range_noise(seen.range) + gap_to(ray)) return gap_to(ray);
    return isnan(below.range) && isnan(above.range) ? PLANAR_SPAN + PLANAR_SPAN_SLOPE * seen.range : 0;
  };
  const float z = apply(job.window.to_memory, point.at).z;
  widen(job.spans[index], ordered(z - fminf(reach_to(below), point.height - job.low)), ordered(z + reach_to(above)));
  job.spans[index].is_airborne = point.height > fminf(gap_to(below), AIRBORNE);
  atomicAdd(&block_of(job, voxel).marks, 1);
}

// A single return in mid-air is dust or snow. With the sky behind it, no ray would ever clear it.
DEVICE bool is_flake(const Job& job, int owner, int voxel) {
  const Span span = job.spans[owner];
  return span.is_airborne && from_ordered(span.top) - from_ordered(span.bottom) < AIM && blocks_around(job, voxel).marks == 1;
}

struct Verdict { bool is_passed, is_hit, is_in_view; };

// Did a ray go through a mark, did one end on it, and was the first well within its view?
DEVICE Verdict look_at(const Job& job, const Mark& mark) {
  const float3 middle = apply(job.window.from_memory, {mark.at.x, mark.at.y, (mark.bottom + mark.top) / 2});
  Verdict verdict = {};
  for (int sensor = 0; sensor < job.viewpoints.count; ++sensor) {
    const Direction seen(job, sensor, middle);
    const float aim = AIM + AIM_SLOPE * seen.range, noise = range_noise(seen.range);
    const float half = fmaxf((mark.top - mark.bottom) / 2 * (1 - seen.sine * seen.sine) - aim, aim);
    const Ray rays[] = {ray_below(job, seen), ray_above(job, seen, 0)};
    bool passes = false;
    for (const Ray& ray : rays) {
      const float miss = fabsf(ray.sine - seen.sine) * seen.range, beyond = ray.range - seen.range;
      passes |= miss <= half && beyond > noise;
      verdict.is_hit |= miss <= half + aim && fabsf(beyond) <= noise;
    }
    verdict.is_passed |= passes;
    verdict.is_in_view |= passes && !verdict.is_hit && is_surrounded(job, seen);
  }
  return verdict;
}

// Moves an old mark with the window, and holds it against this frame.
DEVICE Fate review(const Job& job, Mark& mark, int& voxel) {
  const float3 moved = job.window.moved;
  mark.at = mark.at - moved, mark.bottom -= moved.z, mark.top -= moved.z;
  const bool is_on_the_robot = contains(job.ego_box, apply(job.window.from_memory, mark.at) + job.shift);
  voxel = mark.height >= job.low && mark.height <= job.high && !is_on_the_robot ? voxel_at(job, mark.at, mark.height, false) : NONE;
  if (voxel == NONE) return DROPPED;
  Block& block = block_of(job, voxel);
  atomicAdd(&block.marks, 1);
  lower_to(block.oldest, mark.first_seen);

  if (const int heir = owner_of(job, voxel); heir != NONE) {
    const float layer = 1 / job.layers_per_metre;
    widen(job.spans[heir], ordered(fmaxf(mark.bottom, mark.at.z - layer)), ordered(fminf(mark.top, mark.at.z + layer)));
    lower_to(job.spans[heir].first_seen, mark.first_seen);
    return DROPPED;
  }
  const Verdict verdict = look_at(job, mark);
  if (verdict.is_hit) {
    mark.last_seen = job.window.now;
    return KEPT;
  }
  if (!verdict.is_passed) return UNLESS_IT_HAS_LEFT;
  if (is_beside_a_new_mark(job, voxel)) return KEPT;  // it may only be misplaced; a mover's turn soon comes
  if (verdict.is_in_view) {
    lower_to(block.first_seen, mark.first_seen), raise_to(block.last_seen, mark.last_seen);
    lower_to(block.bottom, ordered(mark.bottom)), raise_to(block.top, ordered(mark.top));
  }
  return DROPPED;
}

// What was seen only while a leaver stood right there was a part of it, such as its foot.
// Beams reach the parts of a box at different times, so its whole block counts as old as the oldest.
DEVICE bool has_left(const Job& job, const Mark& mark, int voxel) {
  const Block leavers = blocks_around(job, voxel);
  const bool is_tall = from_ordered(leavers.top) - from_ordered(leavers.bottom) >= TALL;
  return is_tall && block_of(job, voxel).oldest >= leavers.first_seen - SLACK && mark.last_seen <= leavers.last_seen + SLACK;
}
