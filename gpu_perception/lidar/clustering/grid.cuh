// Step 1: group the points by cell. Cells live in a hash table, so empty space costs nothing.
#include "lidar/clustering/whole/scaling.cuh"
#include "lidar/clustering/whole/shadows.cuh"

constexpr int FAR = 1 << 26;

// Beyond FAR cells, neighbouring floats are more than the tolerance apart: each gets a cell of its own, which
// keeps indices within an int.
__device__ __noinline__ int far_cell_index(float value, float cells_per_metre) {
  const double scaled = double(value) * cells_per_metre;
  if (fabs(scaled) < FAR) return int(floor(scaled));
  const int beyond = __float_as_int(fabsf(value)) - __float_as_int(FAR / cells_per_metre);
  return value > 0 ? 2 * FAR + beyond : -2 * FAR - beyond;
}

// The floor of the exact product, so that a cell's edge is still sharp far from the origin.
DEVICE int cell_index(float value, float cells_per_metre) {
  const float scaled = value * cells_per_metre, whole = floorf(scaled);
  if (fabsf(scaled) >= 1 << 23) return far_cell_index(value, cells_per_metre);
  const bool was_rounded_up = scaled == whole && fmaf(value, cells_per_metre, -scaled) < 0;
  return int(whole) - was_rounded_up;
}

DEVICE bool within_crop(const Job& job, float3 level) {
  const Crop& crop = job.crop;
  const float x = level.x + crop.shift[0], y = level.y + crop.shift[1], z = level.z + crop.shift[2];
  if (contains(crop.ego_box, {x, y, z})) return false;
  if (crop.max_range && x * x + y * y > crop.max_range * crop.max_range) return false;
  return is_finite({x, y, z}) && z >= crop.heights[0] && z <= crop.heights[1];
}

// A point whose height is unknown stays.
DEVICE bool within_heights_above_ground(const Job& job, int point) {
  if (!job.heights.data) return true;
  const float height = read_float(job.heights, point);
  return !(height < job.crop.heights_above_ground[0] || height > job.crop.heights_above_ground[1]);
}

// Where distances are measured. By default that is the sensor's frame, which keeps them exact.
DEVICE float3 measured(const Job& job, float3 p) {
  if (job.use_height && !job.growth_range) return p;
  p = rotate(job.cloud, p);
  if (!job.use_height) p.z = 0;
  return job.growth_range ? draw_in(p, job.growth_range) : p;
}

DEVICE Key key_of(const Job& job, int point) {
  const float3 p = measured(job, read_point(job.cloud, point));
  const float scale = job.cells_per_metre;
  const u32 group = job.split_by_label ? read_label(job.labels, point) : 0;
  return {cell_index(p.x, scale), cell_index(p.y, scale), cell_index(p.z, scale), group};
}

DEVICE bool operator==(const Key& a, const Key& b) {
  return (a.x == b.x) & (a.y == b.y) & (a.z == b.z) & (a.group == b.group);
}

DEVICE u32 hash_of(const Key& key) {
  return scramble(scramble(scramble(scramble(key.group) + key.x) + key.y) + key.z);
}

DEVICE int find_cell(const Job& job, const Key& key) {
  for (u32 hash = hash_of(key);; ++hash) {
    const int cell = job.slots[hash & (job.slot_count - 1)].owner;
    if (cell == NONE || job.cells[cell].key == key) return cell;
  }
}

// Empties the hash table, the stripes and the shadows.
KERNEL clear_scratch(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_warp(LARGEST * STRIPES))
    if (lane() == 0) job.stripes[i] = {{}, empty_box()};
  for (int sector : each_thread(SHADOW_SECTORS)) job.nearest_obstacles[sector] = ordered(INF);
  empty_slots(job);
}

DEVICE void add_to_sweep(const Job& job, int point, float3 p) {
  const float3 level = is_valid(job.cloud, p) ? rotate(job.cloud, p) : float3{NOT_A_NUMBER, NOT_A_NUMBER, NOT_A_NUMBER};
  float* x = job.sweep + point;
  x[0] = level.x, x[job.cloud.count] = level.y, x[2 * job.cloud.count] = level.z;
}

// Reads the cloud; writes the sweep, the shadows, and each wanted point's slot and its rank there.
KERNEL hash_points(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread_in_whole_warps(job.cloud.count)) {
    const bool exists = i < job.cloud.count;
    const float3 p = exists ? read_point(job.cloud, i) : float3{};
    if (exists) add_to_sweep(job, i, p);
    const bool wanted = exists && is_valid(job.cloud, p) && within_crop(job, rotate(job.cloud, p)) &&
                        within_heights_above_ground(job, i) && !contains(job.skipped, read_label(job.labels, i));
    if (wanted) cast_shadow(job, i, rotate(job.cloud, p));
    const Key key = wanted ? key_of(job, i) : Key{};
    const WarpSegment segment(int(wanted), key.x, key.y, key.z, key.group);

    Place first = {NONE, NONE};
    if (wanted && segment.leads) {
      const auto same_cell = [&](int other) { return key_of(job, other) == key; };
      first.cell = claim_slot(job, hash_of(key), i, same_cell);
      first.rank = atomicAdd(&job.slots[first.cell].count, segment.length);
    }
    const Place place = {segment.from_leader(first.cell), segment.from_leader(first.rank) + segment.rank};
    if (exists) job.places[i] = wanted ? place : Place{NONE, NONE};
  }
}

// Reads the slots; writes a cell for each, with room for its points.
KERNEL make_cells(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread_in_whole_blocks(job.cloud.count)) {
    const bool founds = i < job.cloud.count && job.places[i].rank == 0;
    const int count = founds ? job.slots[job.places[i].cell].count : 0;
    const Key key = founds ? key_of(job, i) : Key{};
    const u64 taken = allocate(counters.taken, pack_key(founds, count));
    if (!founds) continue;
    const int id = key_major(taken), start = key_minor(taken);
    job.slots[job.places[i].cell].owner = job.parents[id] = id;
    job.cells[id] = {key, empty_box(), id, start, count, i, 0, NONE, 0, NONE};
  }
}

// Reads the cloud; writes the points grouped by cell, and each cell's box and first point.
KERNEL fill_cells(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread_in_whole_warps(job.cloud.count)) {
    const Place place = i < job.cloud.count ? job.places[i] : Place{NONE, NONE};
    const float3 p = place.cell == NONE ? float3{} : measured(job, read_point(job.cloud, i));
    const WarpSegment segment(place.cell);
    const Box box = union_of(segment, box_of(p.x, p.y, p.z));
    if (place.cell == NONE) continue;
    Cell& cell = job.cells[job.places[i].cell = job.slots[place.cell].owner];
    job.points[cell.start + place.rank] = make_float4(p.x, p.y, p.z, 0);
    if (!segment.leads) continue;
    grow(cell.box, box);
    if (i < cell.first_point) atomicMin(&cell.first_point, i);
  }
}
