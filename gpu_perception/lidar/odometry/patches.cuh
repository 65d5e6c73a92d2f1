// Sums a scan up as small flat patches: the counterpart of patches.py, which describes the method.
#include "lidar/odometry/algebra.cuh"

constexpr int TABLE_SIZE = 2 * SAMPLES, LARGEST = TICKS << (LEVELS - 1), KEY_MIDDLE = 1 << 15;
static_assert(SAMPLES_A_BLOCK == THREADS);
constexpr float TO_WHOLE_RANGE = 256, TO_WHOLE_DIRECTION = 32768;

DEVICE int samples_a_sensor(const Job& job) { return SAMPLES / sensor_count(job.viewpoints) / THREADS * THREADS; }
DEVICE int sensor_of_block(const Job& job) { return min(blockIdx.x * THREADS / samples_a_sensor(job), 31); }

// -1 if that sensor has no more points.
DEVICE int point_of_sample(const Job& job, int sample) {
  const int most = samples_a_sensor(job), sensor = sample / most, step = sample % most;
  if (sensor >= sensor_count(job.viewpoints)) return -1;
  const int start = sensor ? job.viewpoints.ends[sensor - 1] : 0;
  const int count = (job.viewpoints.count ? job.viewpoints.ends[sensor] : job.cloud.count) - start;
  if (count <= most) return step < count ? start + step : -1;
  return start + (256 * step + (step * 40503 >> 8) % 256) * i64(count) / (256 * most);
}

DEVICE bool counts(const Job& job, float3 p) {
  return is_valid(job.cloud, p) && dot(p, p) < FARTHEST * FARTHEST &&
         !contains(job.ego_box, rotate(job.cloud, p) + job.to_target);
}

// Reads the cloud; writes its samples, and the sums of their rays. One thread for each sample.
KERNEL take_samples(const Job& job, Counters& counters) {
  RaySums sums = {};
  for (int i : each_thread(SAMPLES)) {
    job.samples[i].x = NOT_A_NUMBER;
    const int point = point_of_sample(job, i);
    if (point < 0) continue;
    const float3 p = read_point(job.cloud, point);
    if (!counts(job, p)) continue;
    job.samples[i] = {p.x, p.y, p.z, job.times.values.data ? share_of_sweep(job.times, point) - 0.5f : 0};

    const float3 ray = p - offset_of(job.viewpoints, sensor_of_block(job));
    const float3 d = 1 / fmaxf(length(ray), 1e-6f) * ray;
    const float products[] = {d.x * d.x, d.x * d.y, d.x * d.z, d.y * d.y, d.y * d.z, d.z * d.z};
    sums.count += 1;
    sums.ranges += __float2int_rn(fminf(length(ray), FARTHEST) * TO_WHOLE_RANGE);
    for (int j = 0; j < 6; ++j) sums.directions[j] += __float2int_rn(products[j] * TO_WHOLE_DIRECTION);
  }
  add_up(counters.rays[sensor_of_block(job)], sums);
}

DEVICE float3 axis_of_plane(const RaySums& rays) {
  float products[6];
  for (int i = 0; i < 6; ++i) products[i] = rays.directions[i];
  const Eigen spread = eigen(products);
  const float total = spread.values[0] + spread.values[1] + spread.values[2];
  return spread.values[0] < square(PLANAR_SPREAD) * total ? spread.vectors[0] : float3{0, 0, 0};
}

DEVICE float cell_size(const RaySums& rays, bool is_planar) {
  const float mean_range = rays.ranges / TO_WHOLE_RANGE / max(rays.count, 1) * (is_planar ? PLANAR_CELLS : 1);
  const float wanted = clamp(mean_range / CELLS_TO_MEAN_RANGE, SMALLEST_CELL, LARGEST_CELL);
  return exp2f(rintf(4 * log2f(wanted)) / 4);
}

DEVICE u64 key_of(int x, int y, int z, int sensor) {
  return u64(x + KEY_MIDDLE) | u64(y + KEY_MIDDLE) << 16 | u64(z + KEY_MIDDLE) << 32 | u64(sensor) << 56;
}
DEVICE int sensor_of(u64 key) { return key >> 56; }
DEVICE int cell_along(u64 key, int axis) { return int(key >> 16 * axis & 0xffff) - KEY_MIDDLE; }

DEVICE void add_to_cell(const Job& job, Counters& counters, int level, u64 key, const Sums& sums) {
  const int table = level * TABLE_SIZE;
  int place = scramble(u32(key) ^ scramble(key >> 32)) % TABLE_SIZE;
  for (;; place = (place + 1) % TABLE_SIZE) {
    const u64 there = atomicCAS(&job.keys[table + place], 0, key);
    if (!there) job.used[level * SAMPLES + atomicAdd(&counters.cells[level], 1)] = table + place;
    if (!there || there == key) break;
  }
  for (int i = 0; i < SUM_COUNT; ++i)
    if (sums.values[i]) atomicAdd(reinterpret_cast<u64*>(&job.sums[table + place].values[i]), sums.values[i]);
}

DEVICE RaySums of_all_sensors(const Job& job, const Counters& counters) {
  RaySums all = {};
  for (int sensor = 0; sensor < sensor_count(job.viewpoints); ++sensor) {
    const RaySums& own = counters.rays[sensor];
    all.count += own.count, all.ranges += own.ranges;
    for (int i = 0; i < 6; ++i) all.directions[i] += own.directions[i];
  }
  return all;
}

DEVICE float3& axis_of(Counters& counters, int sensor) { return reinterpret_cast<float3*>(counters.axes)[sensor]; }

// Reads the samples; writes the size of the cells, and the sums of the smallest.
KERNEL enter_samples(const Job& job, Counters& counters) {
  const RaySums rays = of_all_sensors(job, counters);
  const float3 axis = axis_of_plane(rays);
  const float cell = cell_size(rays, dot(axis, axis) > 0), per_metre = TICKS / cell;
  for (int i : each_thread(SAMPLES)) {
    if (i == 0) counters.scan.axis = axis, counters.scan.cell = cell;
    if (i < sensor_count(job.viewpoints)) axis_of(counters, i) = job.viewpoints.count > 1 ? axis_of_plane(counters.rays[i]) : axis;
    if (isnan(job.samples[i].x)) continue;
    const float4 p = job.samples[i];
    const int ticks[] = {__float2int_rd(p.x * per_metre), __float2int_rd(p.y * per_metre), __float2int_rd(p.z * per_metre)};
    const int x = ticks[0] & LARGEST - 1, y = ticks[1] & LARGEST - 1, z = ticks[2] & LARGEST - 1;
    const Sums sums = {{1, x, y, z, x * x, x * y, x * z, y * y, y * z, z * z, __float2int_rn(p.w * TICKS_A_SWEEP)}};
    const auto cell_of = [](int tick) { return (tick & -TICKS) / TICKS; };
    add_to_cell(job, counters, 0, key_of(cell_of(ticks[0]), cell_of(ticks[1]), cell_of(ticks[2]), sensor_of_block(job)), sums);
  }
}

DEVICE Eigen spread_of(const Sums& sums, float3 upright) {
  const i64* v = sums.values;
  const float extra[] = {upright.x, upright.y, upright.z};
  float covariance[6];
  for (int row = 0, i = 0; row < 3; ++row)
    for (int column = row; column < 3; ++column, ++i) {
      const i64 scaled = v[COUNT] * v[PRODUCTS + i] - v[SUMS + row] * v[SUMS + column];
      covariance[i] = scaled / square(v[COUNT]) + extra[row] * extra[column];
    }
  return eigen(covariance);
}

DEVICE float apparent_variance(const Eigen& spread, float3 ray) {
  float determinant = 0, trace = 0;
  for (int i = 0; i < 3; ++i) {
    const float share = square(dot(spread.vectors[i], ray)) / fmaxf(dot(ray, ray), 1e-12f);
    determinant += share * spread.values[(i + 1) % 3] * spread.values[(i + 2) % 3];
    trace += (1 - share) * spread.values[i];
  }
  return determinant / fmaxf(trace, 1e-6f);
}

// Returns whether the cell's points spread over more than a line. If they are flat too, they become a patch.
DEVICE bool fit_plane(const Job& job, Counters& counters, int level, u64 key, const Sums& sums) {
  const i64* v = sums.values;
  const float3 axis = axis_of(counters, sensor_of(key));
  if (v[COUNT] < (dot(axis, axis) > 0 ? FEWEST_ON_A_LINE : FEWEST_POINTS)) return false;
  const float side = TICKS << level, tick = counters.scan.cell / TICKS, count = v[COUNT];
  const Eigen spread = spread_of(sums, side * axis);
  const auto mean = [&](int i) { return (cell_along(key, i) >> LEVELS - 1 - level) * LARGEST + 0.5f + v[SUMS + i] / count; };
  const float3 centre = {mean(0), mean(1), mean(2)};
  const float3 ray = centre - 1 / tick * offset_of(job.viewpoints, sensor_of(key));
  if (spread.values[1] <= square(NARROWEST * side) &&
      apparent_variance(spread, ray) <= square(fmaxf(THINNEST_POLE / tick, POLE_SHARE * side)))
    return false;

  if (spread.values[0] < square(THICKEST) * spread.values[1]) {
    const float3 normal = (dot(spread.vectors[0], ray) > 0 ? -1.f : 1.f) * spread.vectors[0];
    const int place = atomicAdd(&counters.found, 1);
    job.found[place] = {tick * centre + job.cloud.centre, fmaxf(spread.values[0], 0) * tick * tick, normal,
                        v[TIME] / count / TICKS_A_SWEEP};
    job.found_keys[place] = u64(level) << 48 | key;
  }
  return true;
}

// Reads and empties one level's cells; writes their patches, and the sums of the next level.
KERNEL fit_cells(const Job& job, Counters& counters, int level) {
  for (int i : each_thread(counters.cells[level])) {
    const int place = job.used[level * SAMPLES + i];
    const u64 key = job.keys[place];
    const Sums sums = job.sums[place];
    job.keys[place] = 0;
    job.sums[place] = {};
    if (fit_plane(job, counters, level, key, sums) || level + 1 == LEVELS) continue;
    const u64 parent = key_of(cell_along(key, 0) >> 1, cell_along(key, 1) >> 1, cell_along(key, 2) >> 1, sensor_of(key));
    add_to_cell(job, counters, level + 1, parent, sums);
  }
}

// Reads the patches; writes them into the scan's slot by their keys, so that sums over them always round alike.
KERNEL sort_patches(const Job& job, Counters& counters) {
  if (blockIdx.x == 0 && threadIdx.x == 0) job.slots[job.slot] = {counters.found, counters.scan.cell, counters.scan.axis};
  for (int i : each_warp(counters.found)) {
    const u64 key = job.found_keys[i];
    int before = 0;
    for (int other : Range(lane(), counters.found, WARP)) before += job.found_keys[other] < key;
    before = warp_sum(before);
    if (lane() == 0) job.patches[job.slot * MOST_PATCHES + before] = job.found[i];
  }
}
